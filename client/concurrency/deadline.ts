/** `setTimeout` fires at once when it is given more than this. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/**
 * A signal that aborts with its parent or after a timeout, like Go's `context.WithTimeout`. `AbortSignal.any` is not
 * used: on Node 20 each call leaks memory for as long as the parent lives, and ours live as long as the process. Where
 * there is no parent, `AbortSignal.timeout` is enough.
 */
export class Deadline {
  readonly #controller = new AbortController();
  readonly #parent: AbortSignal | undefined;
  #timer?: NodeJS.Timeout;

  /** Without `ms`, only the parent or `abort` ends it. Call `release` when the work is over. */
  constructor(parent: AbortSignal | undefined, ms?: number) {
    this.#parent = parent;
    if (parent?.aborted) this.abort();
    parent?.addEventListener('abort', this.abort);
    if (ms !== undefined) this.restart(ms);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  readonly abort = (): void => this.#controller.abort();

  restart(ms: number): void {
    this.suspend();
    this.#timer = setTimeout(this.abort, Math.max(0, Math.min(ms, MAX_TIMER_MS)));
  }

  suspend(): void {
    clearTimeout(this.#timer);
  }

  release(): void {
    this.suspend();
    this.#parent?.removeEventListener('abort', this.abort);
  }
}

/** Runs one call under a `Deadline`. */
export async function withTimeout<T>(
  parent: AbortSignal | undefined,
  ms: number,
  call: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const deadline = new Deadline(parent, ms);
  try {
    return await call(deadline.signal);
  } finally {
    deadline.release();
  }
}

/** Stops waiting for `work` when the signal aborts, and rejects with `error()`. The work itself goes on. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal, error: () => Error): Promise<T> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(error());
    if (signal.aborted) giveUp();
    signal.addEventListener('abort', giveUp);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', giveUp));
  });
}
