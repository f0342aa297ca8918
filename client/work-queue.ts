export interface WorkQueueOptions {
  /** How long a key waits, so that a burst of changes is handled once. Up to as much again is added at random. */
  debounceMs: number;
  workers: number;
  /** If it fails, the key is queued again, with exponential backoff. */
  handle(key: string): Promise<void>;
  onError(key: string, error: unknown): void;
  signal: AbortSignal;
}

const MAX_RETRY_MS = 10_000;

/** Like client-go's rate-limited workqueue: a key is queued at most once, and handled by one worker at a time. */
export class WorkQueue {
  readonly #options: WorkQueueOptions;
  readonly #waiting = new Set<string>();
  readonly #due = new Set<string>();
  readonly #active = new Set<string>();
  readonly #failures = new Map<string, number>();

  constructor(options: WorkQueueOptions) {
    this.#options = options;
  }

  add(key: string): void {
    if (this.#waiting.has(key) || this.#due.has(key)) return;
    this.#waiting.add(key);
    // The random part lets one replica go first, so that the others find nothing left to do.
    const delay = this.#options.debounceMs * 2 ** (this.#failures.get(key) ?? 0) * (1 + Math.random());
    const release = (): void => {
      this.#waiting.delete(key);
      this.#due.add(key);
      this.#dispatch();
    };
    setTimeout(release, Math.min(delay, MAX_RETRY_MS)).unref();
  }

  #dispatch(): void {
    for (const key of this.#due) {
      if (this.#active.size >= this.#options.workers || this.#options.signal.aborted) return;
      if (!this.#active.has(key)) void this.#work(key);
    }
  }

  async #work(key: string): Promise<void> {
    this.#due.delete(key);
    this.#active.add(key);
    try {
      await this.#options.handle(key);
      this.#failures.delete(key);
    } catch (error) {
      if (!this.#options.signal.aborted) this.#options.onError(key, error);
      this.#failures.set(key, (this.#failures.get(key) ?? 0) + 1);
      this.add(key);
    }
    this.#active.delete(key);
    this.#dispatch();
  }
}
