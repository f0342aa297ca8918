#!/usr/bin/env node
import { Command } from 'commander';
import { addClientCommands, version } from './client-commands.js';
import { COULD_NOT_RUN } from './runnable.js';

const program = new Command('kubectl cozy')
  .description("See why one of Cozystack's applications fails, retry it, and undo a change.")
  .version(version)
  .exitOverride(({ exitCode }) => process.exit(exitCode && COULD_NOT_RUN));
addClientCommands(program);
await program.parseAsync(asCommanderReads(process.argv.slice(2)), { from: 'user' });

/** kubectl also takes `-o=json`, and flags that come before the command. */
function asCommanderReads(given: string[]): string[] {
  const args = given.flatMap((arg) => /^(-[nol])=(.*)$/s.exec(arg)?.slice(1) ?? arg);
  const options = program.commands.flatMap((command) => command.options).filter(({ required }) => required);
  const takesValue = (flag = ''): boolean => options.some(({ short, long }) => flag === short || flag === long);
  const at = args.findIndex((arg, i) => !arg.startsWith('-') && !takesValue(args[i - 1]));
  return at > 0 ? [args[at]!, ...args.toSpliced(at, 1)] : args;
}
