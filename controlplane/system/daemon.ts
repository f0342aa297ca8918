import { spawn, type ChildProcess } from 'node:child_process';
import fs from 'node:fs';
import { until } from './until.js';

export interface DaemonOptions {
  name: string;
  command: string;
  args: string[];
  logFile: string;
  /** Added to this process's environment. */
  env?: NodeJS.ProcessEnv;
}

const TAIL_LINES = 15;

/** A child process that logs to a file and never outlives this process, however that ends. */
export class Daemon {
  /** Resolves with a description of how it ended. */
  readonly exited: Promise<string>;
  /** Resolves only if it ends without having been asked to. */
  readonly crashed: Promise<Error>;
  readonly #options: DaemonOptions;
  readonly #child: ChildProcess;
  readonly #logStart: number;
  readonly #ended = new AbortController();
  #stopRequested = false;

  constructor(options: DaemonOptions) {
    this.#options = options;
    const log = fs.openSync(options.logFile, 'a', 0o600);
    this.#logStart = fs.fstatSync(log).size;
    // It gets its own process group, so that Ctrl-C reaches only this process, which stops its children in order.
    const env = { ...process.env, ...options.env };
    this.#child = spawn(options.command, options.args, { stdio: ['ignore', log, log], env, detached: true });
    fs.closeSync(log);
    tieToThisProcess(this.#child);

    this.exited = new Promise((resolve) => {
      this.#child.on('error', (error) => resolve(`could not be run (${error.message})`));
      this.#child.once('exit', (code, signal) =>
        resolve(signal ? `was ended by ${signal}` : `exited with code ${code}`),
      );
    });
    this.crashed = new Promise((resolve) => {
      void this.exited.then((how) => {
        const error = this.#failure(`${options.name} ${how}`);
        this.#ended.abort(error);
        if (!this.#stopRequested) resolve(error);
      });
    });
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  get running(): boolean {
    return !this.#ended.signal.aborted;
  }

  /** Null while it runs, and if a signal ended it. */
  get exitCode(): number | null {
    return this.#child.exitCode;
  }

  /** What it has written so far. */
  log(): string {
    const { logFile } = this.#options;
    return fs.existsSync(logFile) ? fs.readFileSync(logFile).subarray(this.#logStart).toString() : '';
  }

  /** Waits for `probe`, and fails at once if the process ends first. */
  async waitUntil(state: string, probe: () => Promise<boolean>, seconds = 120): Promise<void> {
    try {
      await until(`${this.#options.name} to be ${state}`, probe, seconds, this.#ended.signal);
    } catch (error) {
      throw this.running ? this.#failure((error as Error).message) : error;
    }
  }

  signal(signal: NodeJS.Signals): void {
    this.#child.kill(signal);
  }

  /** Asks it to end, and kills it if that takes longer than the grace period. */
  async stop(graceSeconds = 30): Promise<void> {
    this.#stopRequested = true;
    this.signal('SIGTERM');
    const timer = setTimeout(() => this.signal('SIGKILL'), graceSeconds * 1000);
    await this.exited;
    clearTimeout(timer);
  }

  async kill(): Promise<void> {
    this.#stopRequested = true;
    this.signal('SIGKILL');
    await this.exited;
  }

  #failure(what: string): Error {
    const tail = this.log().trimEnd().split('\n').slice(-TAIL_LINES).join('\n');
    return new Error(tail ? `${what}. Its log, ${this.#options.logFile}, ends:\n${tail}` : what);
  }
}

/**
 * Makes the child end even if this process gets SIGKILL, when no handler can run. A shell reads a pipe from this
 * process. A line means that the child has exited; if the pipe closes without one, the shell kills the child's group.
 */
export function tieToThisProcess(child: ChildProcess): void {
  if (child.pid === undefined) return;
  const watcher = spawn('/bin/sh', ['-c', 'read -r _ || kill -s KILL -- "-$0"', String(child.pid)], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  // The shell is only a safeguard, so its failure must not crash this process.
  watcher.on('error', () => {});
  watcher.stdin.on('error', () => {});
  child.once('exit', () => watcher.stdin.end('\n'));
}
