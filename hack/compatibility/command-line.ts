import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** A command line, and the exit code that it ends with. `KUBECONFIG` names a working cluster. */
export interface Invocation {
  args: string[];
  exitCode: number;
}

export const INVOCATIONS = [
  ['--version'],
  ['no-such-command'],
  ['--secure-port=none'],
  ['serve', '--audit-log-path=-'],
  ['dev', '--no-such-option'],
  ['doctor', '-o', 'json', '--as', 'system:serviceaccount:cozy-system:cozystack-api'],
  ['doctor', '--as', 'user-without-rights'],
  ['doctor', '--kubeconfig', 'no-such-file'],
  ['drift', '-n', 'tenant-root', '-o', 'json'],
  ['drift', '--no-such-option'],
];

/** Flags of the Go server that the help does not name. The recorder starts the released server with them. */
export const IGNORED_FLAGS = [
  '-v=2',
  '--v=2',
  '--vmodule=rest=4',
  '--log-flush-frequency=5s',
  '--logtostderr',
  '--alsologtostderr',
  '--stderrthreshold=2',
  '--disable-http2-serving',
  '--http2-max-streams-per-connection=100',
  '--permit-address-sharing',
  '--profiling=false',
  '--contention-profiling',
  '--enable-priority-and-fairness=false',
];

const run = promisify(execFile);

export async function exitCodeOf(main: string, args: string[], kubeconfig: string): Promise<number> {
  const env = { ...process.env, KUBECONFIG: kubeconfig };
  return run(process.execPath, [main, ...args], { env }).then(
    () => 0,
    (error: { code: number }) => error.code,
  );
}

/** One line for each command, option, choice and default that the program's help names, such as `dev --reset`. */
export async function describeCommands(main: string): Promise<string[]> {
  const help = async (...args: string[]): Promise<string> =>
    (await run(process.execPath, [main, ...args, '--help'])).stdout;
  const root = await help();
  const commands = [...root.matchAll(/^ {2}(?!help )([a-z]+) /gm)].map(([, name = '']) => name);
  const options = await Promise.all(commands.map(async (name) => describeOptions(name, await help(name))));
  return [...describeOptions('cozy-apiserver', root), ...commands, ...options.flat()];
}

function describeOptions(command: string, help: string): string[] {
  const unwrapped = help.replace(/\n {4,}/g, ' ');
  const options = unwrapped.matchAll(/^ {2}(?:(-\w), )?(--[\w-]+)(?: ([<[])\S+)?(.*)/gm);
  return [...options].flatMap(([, short, long, bracket, description = '']) => {
    const option = `${command} ${long}`;
    const fallback = /default: (.*)\)$/.exec(description)?.[1];
    const choices = /choices: ((?:"\w+",? ?)+)/.exec(description)?.[1]?.match(/\w+/g) ?? [];
    return [
      bracket ? `${option} ${bracket === '<' ? 'VALUE' : '[VALUE]'}` : option,
      ...(short ? [`${option} is also ${short}`] : []),
      ...(fallback ? [`${option} defaults to ${fallback}`] : []),
      ...choices.map((choice) => `${option} takes ${choice}`),
    ];
  });
}
