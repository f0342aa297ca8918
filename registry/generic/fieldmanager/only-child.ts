/** What is read of a Map of children. */
export interface Children<T> extends Iterable<[string, T]> {
  readonly size: number;
  get(key: string): T | undefined;
  keys(): Iterable<string>;
}

/** One entry, in a quarter of a Map's memory. A deep spec is mostly nodes that have a single child. */
export class OnlyChild<T> implements Children<T> {
  readonly #key: string;
  readonly #child: T;

  constructor(key: string, child: T) {
    this.#key = key;
    this.#child = child;
  }

  get size(): number {
    return 1;
  }

  get(key: string): T | undefined {
    return key === this.#key ? this.#child : undefined;
  }

  keys(): string[] {
    return [this.#key];
  }

  *[Symbol.iterator](): Iterator<[string, T]> {
    yield [this.#key, this.#child];
  }
}
