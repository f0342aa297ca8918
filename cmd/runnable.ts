import type { Command } from 'commander';
import { messageOf } from '../apis/meta/status.js';
import { oneLine } from './table.js';

/** How a client command exits on an error. It is not 1, which means that the command ran and found something. */
export const COULD_NOT_RUN = 2;

/** Resolves to the exit code. */
export type Run = (command: Command) => Promise<number>;

export const collect = (text: string, earlier: string[] = []): string[] => [...earlier, text];

/** Adds a command that exits with the code that `run` gives, or with `COULD_NOT_RUN`. */
export function runnable(program: Command, name: string, run: Run): Command {
  return program
    .command(name)
    .exitOverride(({ exitCode }) => process.exit(exitCode && COULD_NOT_RUN))
    .action(async function (this: Command) {
      // Ignore EPIPE, since a reader such as `head` may close the pipe early.
      for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
      process.exitCode = await run(this).catch((error: unknown) => this.error(`error: ${oneLine(messageOf(error))}`));
    });
}
