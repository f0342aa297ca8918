import { messageOf } from '../../apis/meta/status.js';
import { NAMES, type Results, type Step } from './results.js';
import type { ServerId, Servers } from './servers.js';

/** The reason that stands for each step after a rival has been given up. */
export const LEFT_OUT = 'left out after an earlier failure';

/** After this many, a rival is given up: one that always hangs would add its timeout to every step. */
const MAX_FAILURES_IN_A_ROW = 3;

/** Keeps a failure of the peer or the floor from ending the run. A failure of our own server still ends it. */
export class Rivals {
  readonly failures: Results['failures'] = {};
  readonly #servers: Pick<Servers, 'supervise'>;
  readonly #seconds: number;
  readonly #progress: (step: string) => void;
  readonly #failuresInARow = new Map<ServerId, number>();

  constructor(servers: Pick<Servers, 'supervise'>, seconds: number, progress: (step: string) => void) {
    this.#servers = servers;
    this.#seconds = seconds;
    this.#progress = progress;
  }

  /** Runs one step of a server. If a rival fails it, or has failed it before, the result is undefined. */
  async attempt<T>(id: ServerId, step: Step, work: () => Promise<T>, seconds = this.#seconds): Promise<T | undefined> {
    if (id === 'ours') return work();
    if (this.failures[step]?.[id]) return undefined;
    const failed = this.#failuresInARow.get(id) ?? 0;
    if (failed >= MAX_FAILURES_IN_A_ROW) return this.#record(id, step, LEFT_OUT);
    try {
      const result = await this.#servers.supervise(id, seconds, work);
      this.#failuresInARow.delete(id);
      return result;
    } catch (error) {
      this.#failuresInARow.set(id, failed + 1);
      this.#progress(`${NAMES[id]} failed ${step}: ${messageOf(error)}`);
      return this.#record(id, step, reasonOf(error));
    }
  }

  /** The same, for a step without which a rival's figures would mean nothing. One that fails it is given up. */
  async require(id: ServerId, step: Step, work: () => Promise<void>): Promise<void> {
    await this.attempt(id, step, work);
    if (this.failures[step]?.[id]) this.#failuresInARow.set(id, MAX_FAILURES_IN_A_ROW);
  }

  #record(id: ServerId, step: Step, reason: string): undefined {
    (this.failures[step] ??= {})[id] = reason;
  }
}

/** The first line of an error's message, without the log that may follow it. */
export function reasonOf(error: unknown): string {
  return messageOf(error).replace(/\n.*/s, '').slice(0, 500) || 'an error without a message';
}
