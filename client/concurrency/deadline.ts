/**
 * A signal that aborts with its parent or after a while. `AbortSignal.any` would do, but on Node 20 each call leaves
 * something behind on a parent that lives as long as the process.
 */
export class Deadline {
  readonly #controller = new AbortController();
  readonly #parent: AbortSignal;
  #timer?: NodeJS.Timeout;

  /** With no time, only the parent or `abort` ends it. */
  constructor(parent: AbortSignal, ms?: number) {
    this.#parent = parent;
    if (parent.aborted) this.abort();
    parent.addEventListener('abort', this.abort);
    if (ms !== undefined) this.restart(ms);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  readonly abort = (): void => this.#controller.abort();

  restart(ms: number): void {
    this.suspend();
    this.#timer = setTimeout(this.abort, Math.min(ms, 2 ** 31 - 1));
  }

  suspend(): void {
    clearTimeout(this.#timer);
  }

  release(): void {
    this.suspend();
    this.#parent.removeEventListener('abort', this.abort);
  }
}
