import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { unlessAborted } from '../../client/concurrency/deadline.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import type { Kind } from './catalog.js';
import type { Observation } from './results.js';

/** What the observing process needs to act as the other tenant, and to probe the server. */
export interface ObserverConfig {
  ca: string;
  hostPort: number;
  serverPort: number;
  token: string;
  namespace: string;
  kinds: Kind[];
  /** Applications that exist in that namespace. */
  names: string[];
}

/** Observes from a process of its own, since the first tenant's load keeps this one's event loop busy. */
export class Observer {
  readonly #child: ChildProcess = fork(packageFile('hack/bench/observer-process.ts'));
  readonly #exited = new AbortController();

  constructor() {
    this.#child.once('exit', () => this.#exited.abort());
  }

  /** Resolves once its connections are open and the measuring has begun. */
  async start(config: ObserverConfig): Promise<void> {
    await this.#ask(config);
  }

  /** Waits a few seconds for the requests in flight, and counts those that take longer as unanswered. */
  stop(): Promise<Observation> {
    return this.#ask('stop');
  }

  close(): void {
    this.#child.kill();
  }

  async #ask<T>(message: ObserverConfig | 'stop'): Promise<T> {
    const reply = once(this.#child, 'message') as Promise<[T]>;
    this.#child.send(message);
    return (await unlessAborted(reply, this.#exited.signal, () => new Error('the observing process ended')))[0];
  }
}
