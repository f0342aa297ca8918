import { createInterface } from 'node:readline';

/** Asks on stderr, and reads one line of stdin, be it a terminal or not. Ctrl-C is no. Throws if the input ends first. */
export async function confirm(question: string, signal: AbortSignal): Promise<boolean> {
  process.stderr.write(`${question} [y/N] `);
  // Outside terminal mode, readline leaves Ctrl-C to the process.
  const lines = createInterface({ input: process.stdin, terminal: false, signal });
  const answer = await new Promise<string | undefined>((resolve) => {
    lines.once('line', resolve).once('close', () => resolve(undefined));
  });
  // An open pipe would keep the process alive.
  process.stdin.destroy();
  if (answer === undefined || !process.stdin.isTTY) process.stderr.write('\n');
  if (answer === undefined && !signal.aborted)
    throw new Error('no answer came, so nothing was changed; --yes starts without asking');
  return /^y(es)?$/i.test(answer?.trim() ?? '');
}
