/** What all the terms of a selector demand of one key, merged so that their number does not slow a match. */
export class ValueTest {
  #allowed?: ReadonlySet<string>;
  readonly #excluded = new Set<string>();

  /** The value must be one of these, whatever else it must be. */
  allowOnly(values: readonly string[]): void {
    const before = this.#allowed;
    this.#allowed = new Set(before ? values.filter((value) => before.has(value)) : values);
  }

  exclude(values: readonly string[]): void {
    for (const value of values) this.#excluded.add(value);
  }

  passes(value: string): boolean {
    return (this.#allowed?.has(value) ?? true) && !this.#excluded.has(value);
  }
}
