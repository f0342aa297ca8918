import { messageOf } from '../../apis/meta/status.js';
import type { ControlPlane } from '../../controlplane/control-plane.js';
import { exitCodeFor, ShellCommand } from '../../controlplane/system/shell-command.js';
import { commandEnvironment } from './environment.js';
import { instructions, type DevCluster } from './instructions.js';
import { startCluster, type StartOptions } from './start.js';

export interface DevOptions extends StartOptions {
  /** A command line to run against a throw-away cluster. */
  run?: string;
}

/** Resolves to the signal that asks `dev` to stop, and rejects if a part of the cluster dies. */
type Interruption = Promise<NodeJS.Signals>;

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;
const PARENT_POLL_MS = 250;
const isNpmStart = process.env.npm_lifecycle_event === 'start';
/** npm runs scripts in the package's root, but the user typed paths and commands in their own folder. */
const cwd = (isNpmStart && process.env.INIT_CWD) || process.cwd();

/** Runs a local cluster until a signal comes, a part of it fails or the command ends. Then ends the process. */
export async function runDev(options: DevOptions): Promise<never> {
  const { run: line } = options;
  const hasCommand = line !== undefined;
  // Standard output is the command's alone.
  const print = hasCommand ? console.error : console.log;
  const report = (step: string): void => print(`[${process.uptime().toFixed(1).padStart(5)} s] ${step}`);
  const lifetime = new AbortController();
  let plane: ControlPlane | undefined;
  let onPrepared!: (prepared: ControlPlane) => void;
  const interruption: Interruption = new Promise((resolve, reject) => {
    onStopRequest(resolve);
    onPrepared = (prepared) => void (plane = prepared).crashed.then(reject);
  });

  try {
    const context = { cwd, throwAway: hasCommand, report, onPrepared, signal: lifetime.signal };
    const started = await Promise.race([interruption, startCluster(options, context)]);
    if (typeof started === 'string') {
      print('\nStopping');
      // A pipeline must not take a command that never ran for one that passed.
      if (hasCommand) process.exitCode = exitCodeFor(started);
    } else if (hasCommand) {
      process.exitCode = await runCommand(line, started, interruption);
    } else {
      print(`\n${instructions(started, options)}`);
      await interruption;
      print('\nStopping');
    }
  } catch (error) {
    console.error(`\ncozy-apiserver dev: ${messageOf(error)}`);
    process.exitCode = 1;
  }
  lifetime.abort();
  await plane?.stop();
  // If the signal came during the start, a step of it may still be waiting and would keep the process alive.
  process.exit();
}

/** Resolves to the command's exit code. The cluster is still there while the command handles a signal. */
async function runCommand(line: string, cluster: DevCluster, interruption: Interruption): Promise<number> {
  const command = new ShellCommand(line, { cwd, env: commandEnvironment(cluster, process.env) });
  let signal: NodeJS.Signals = 'SIGTERM';
  try {
    await Promise.race([command.exited, interruption.then((received) => (signal = received))]);
  } finally {
    await command.stop(signal);
  }
  return command.exited;
}

function onStopRequest(listener: (signal: NodeJS.Signals) => void): void {
  // Not `once`: under npm one Ctrl-C arrives twice, and the second would end the process before it has cleaned up.
  for (const signal of STOP_SIGNALS) process.on(signal, () => listener(signal));
  // A signal sent to npm alone ends npm's shell and never reaches this process, which only sees its parent change.
  const parent = process.ppid;
  if (isNpmStart) setInterval(() => process.ppid !== parent && listener('SIGTERM'), PARENT_POLL_MS).unref();
}
