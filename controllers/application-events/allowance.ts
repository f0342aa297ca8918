/** How many Events an application may have in a row. */
export const BURST = 12;

/**
 * A token bucket with the Events of one application that are still to be posted. Of those that have no token, only the
 * latest of each topic is kept. Which ones those are does not depend on how fast they are posted, so replicas that see
 * the same changes and refill at the same moments post the same Events.
 */
export class Allowance<T extends { topic: string }> {
  readonly #pending: T[] = [];
  #tokens = BURST;

  /** The oldest Event, if it may be posted. */
  get due(): T | undefined {
    return this.#tokens > 0 ? this.#pending[0] : undefined;
  }

  /** It has all its tokens and no Event waits, so it can be discarded. */
  get unused(): boolean {
    return this.#tokens === BURST && this.#pending.length === 0;
  }

  /** Returns whether it took the place of an earlier one. */
  add(event: T): boolean {
    const earlier = this.#pending.findIndex(({ topic }, index) => index >= this.#tokens && topic === event.topic);
    if (earlier >= 0) this.#pending.splice(earlier, 1);
    this.#pending.push(event);
    return earlier >= 0;
  }

  /** Removes the Event that is due, and takes a token for it. */
  spend(): void {
    this.#pending.shift();
    this.#tokens--;
  }

  refill(): void {
    this.#tokens = Math.min(BURST, this.#tokens + 1);
  }
}
