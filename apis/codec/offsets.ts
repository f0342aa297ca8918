import { getOwn, isObject, type Json } from '../meta/json.js';
import type { PathSegments } from './duplicates.js';

/** Where a member of an object or an item of a list is written. */
export interface MemberOffsets {
  /** Of its key, or of the item itself. */
  start: number;
  /** Of the text of its value, after any opening quote. */
  value: number;
}

/** What a reader notes of a text, so that a message can point into it. An alias shares its anchor's offsets. */
export class Offsets {
  readonly #members = new WeakMap<object, Map<string | number, MemberOffsets>>();

  set(container: object, key: string | number, offsets: MemberOffsets | undefined): void {
    const members = this.#members.get(container) ?? new Map<string | number, MemberOffsets>();
    if (offsets) this.#members.set(container, members.set(key, offsets));
  }

  get(container: object, key: string | number): MemberOffsets | undefined {
    return this.#members.get(container)?.get(key);
  }

  /** Of the first member of an object or a list. */
  startOf(value: Json): number | undefined {
    const [first] = (typeof value === 'object' && value && this.#members.get(value)?.values()) || [];
    return first?.start;
  }

  /** The last member on the path that is written in the text. `whole` says that it is the path's end. */
  find(root: Json, path: PathSegments): (MemberOffsets & { member: Json | undefined; whole: boolean }) | undefined {
    let found;
    let container: Json | undefined = root;
    for (const [index, key] of path.entries()) {
      const offsets = isObject(container) || Array.isArray(container) ? this.get(container, key) : undefined;
      if (!offsets) break;
      container = getOwn(container as Record<string, Json>, String(key));
      found = { ...offsets, member: container, whole: index === path.length - 1 };
    }
    return found;
  }
}
