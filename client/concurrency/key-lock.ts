/** Mutual exclusion by key, first come first served. Holders are bounded by their requests' deadlines. */
export class KeyLock {
  readonly #tails = new Map<string, Promise<void>>();
  readonly #maxHoldMs: number | undefined;

  /** With `maxHoldMs`, work that takes longer loses the key to the next in line, and goes on beside it. */
  constructor(maxHoldMs?: number) {
    this.#maxHoldMs = maxHoldMs;
  }

  async hold<T>(key: string, work: () => Promise<T>): Promise<T> {
    const ahead = this.#tails.get(key);
    let release = (): void => {};
    const tail = new Promise<void>((resolve) => (release = resolve));
    this.#tails.set(key, tail);
    await ahead;
    const expiry = this.#maxHoldMs === undefined ? undefined : setTimeout(release, this.#maxHoldMs);
    try {
      return await work();
    } finally {
      clearTimeout(expiry);
      release();
      if (this.#tails.get(key) === tail) this.#tails.delete(key);
    }
  }
}
