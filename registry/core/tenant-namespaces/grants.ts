import { firstIndex } from '../../generic/cacher/history.js';

/** Who may see one tenant, now and at recent versions. A change costs as much as the RoleBinding that made it. */
export class Grants {
  /** For each subject, how many RoleBindings name it. */
  readonly #counts = new Map<string, number>();
  /** For each subject, the recent versions at which it was let in or turned out, in order. */
  readonly #flips = new Map<string, number[]>();

  /** Replaces the subjects of one RoleBinding. Returns those who are let in or turned out by that. */
  replace(before: Iterable<string>, after: Iterable<string>): string[] {
    const flipped: string[] = [];
    for (const subject of after) {
      const count = this.#counts.get(subject) ?? 0;
      this.#counts.set(subject, count + 1);
      if (count === 0) flipped.push(subject);
    }
    for (const subject of before) {
      const count = this.#counts.get(subject) ?? 0;
      if (count > 1) this.#counts.set(subject, count - 1);
      else if (this.#counts.delete(subject)) flipped.push(subject);
    }
    return flipped;
  }

  remember(flipped: readonly string[], version: number): void {
    for (const subject of flipped) {
      const versions = this.#flips.get(subject);
      if (versions) versions.push(version);
      else this.#flips.set(subject, [version]);
    }
  }

  /** Undoes the oldest `remember`. */
  forget(flipped: readonly string[]): void {
    for (const subject of flipped) {
      const versions = this.#flips.get(subject);
      versions?.shift();
      if (!versions?.length) this.#flips.delete(subject);
    }
  }

  /** Whether a RoleBinding named the subject at that version. */
  has(subject: string, version = Infinity): boolean {
    const versions = this.#flips.get(subject);
    const flipsSince = versions ? versions.length - countThrough(versions, version, (one) => one) : 0;
    return this.#counts.has(subject) === (flipsSince % 2 === 0);
  }
}

/** How many items are no newer than `version`. They must be in the order of their versions. */
export function countThrough<T>(items: readonly T[], version: number, versionOf: (item: T) => number): number {
  return firstIndex(items.length, (index) => versionOf(items[index] as T) > version);
}
