import { createInterface } from 'node:readline';

/** Asks on stderr, and reads one line of stdin, be it a terminal or not. The end of input is no, and so is Ctrl-C. */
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
  if (answer === undefined && !signal.aborted) process.stderr.write('No answer came. --yes starts without asking.\n');
  return /^y(es)?$/i.test(answer?.trim() ?? '');
}
