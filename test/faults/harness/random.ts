import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

/** A seeded stream of choices. Each actor forks its own, so its choices do not depend on how the others are timed. */
export class Random {
  readonly #seed: string;
  #drawn = 0;

  constructor(seed: string | number) {
    this.#seed = String(seed);
  }

  fork(name: string) {
    return new Random(`${this.#seed}/${name}`);
  }

  /** Both ends included. */
  between(least: number, most: number) {
    const bits = createHash('sha256').update(`${this.#seed}#${this.#drawn++}`).digest().readUInt32BE();
    return least + (bits % (most - least + 1));
  }

  oneIn(odds: number) {
    return this.between(1, odds) === 1;
  }

  pick<T>(choices: readonly T[]) {
    return choices[this.between(0, choices.length - 1)]!;
  }

  shuffled<T>(items: readonly T[]) {
    const left = [...items];
    return items.map(() => left.splice(this.between(0, left.length - 1), 1)[0]!);
  }

  pause(leastMs: number, mostMs: number) {
    return sleep(this.between(leastMs, mostMs));
  }
}
