import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import os from 'node:os';
import { poll } from '../../client/concurrency/poll.js';
import { tieToThisProcess } from './daemon.js';

const GRACE_MS = 5000;

/** The code by which a shell reports that a signal has ended a program. */
export function exitCodeFor(signal: NodeJS.Signals): number {
  return 128 + os.constants.signals[signal];
}

/** A user's command line, run by `sh` on this process's standard streams. */
export class ShellCommand {
  /** Resolves to the exit code, as a shell would report it. */
  readonly exited: Promise<number>;
  readonly #shell: ChildProcess;

  constructor(line: string, options: { cwd: string; env: NodeJS.ProcessEnv }) {
    // A shell passes no signal on to its children, so it gets a process group, which can be signalled as a whole.
    this.#shell = spawn(line, { ...options, shell: true, stdio: 'inherit', detached: true });
    tieToThisProcess(this.#shell);
    this.exited = once(this.#shell, 'exit').then(
      ([code, signal]) => (code as number | null) ?? exitCodeFor(signal as NodeJS.Signals),
    );
  }

  /** Signals the command and whatever it has started, and kills what is still there after the grace period. */
  async stop(signal: NodeJS.Signals): Promise<void> {
    this.#signalGroup(signal);
    const ended = await poll(() => !this.#signalGroup(0), { intervalMs: 50, timeoutMs: GRACE_MS });
    if (!ended) this.#signalGroup('SIGKILL');
  }

  /** Returns whether any process was left to get the signal. */
  #signalGroup(signal: NodeJS.Signals | 0): boolean {
    const { pid } = this.#shell;
    try {
      return pid !== undefined && process.kill(-pid, signal);
    } catch {
      return false;
    }
  }
}
