import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';

export interface RunOptions {
  input?: string | object;
  env?: NodeJS.ProcessEnv;
  cwd?: string;
}

/** Runs a program to its end. An object as `input` is sent as JSON. */
export async function run(command: string, args: string[], { input, env, cwd }: RunOptions = {}) {
  const child = spawn(command, args, { env: { ...process.env, ...env }, cwd, timeout: 120_000 });
  // A program may end without reading its input.
  child.stdin.on('error', () => {}).end(typeof input === 'object' ? JSON.stringify(input) : input);
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { status: status as number | null, stdout, stderr };
}
