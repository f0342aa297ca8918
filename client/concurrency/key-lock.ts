/** A mutex for each key, first come first served. It has no timeout: a holder's request has a deadline already. */
export class KeyLock {
  readonly #tails = new Map<string, Promise<void>>();
  readonly #maxHoldMs: number | undefined;

  /** Work that takes longer than `maxHoldMs` is not stopped, but the next in line then starts beside it. */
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
