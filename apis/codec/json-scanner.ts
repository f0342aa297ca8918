/**
 * Finds where the values in trusted JSON begin and end, without building them. That takes a few milliseconds for a
 * megabyte of any shape or depth, whereas parsing it can take hundreds.
 */

const [QUOTE, BACKSLASH, COMMA, COLON] = [0x22, 0x5c, 0x2c, 0x3a];
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5d, 0x7b, 0x7d];

/**
 * The members of an object, each as the JSON of its value. These are views of `json`, not copies. With `lastKey`, the
 * text after that member is not read.
 */
export function splitObject(json: Buffer, lastKey?: string): Map<string, Buffer> {
  const members = new Map<string, Buffer>();
  let [depth, keyStart, valueStart] = [0, 0, 0];
  for (let at = 0; at < json.length; at++) {
    const byte = json[at];
    if (byte === QUOTE) {
      for (at++; at < json.length && json[at] !== QUOTE; at++) if (json[at] === BACKSLASH) at++;
    } else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
      if (depth++ === 0) keyStart = at + 1;
    } else if (depth > 1) {
      if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) depth--;
    } else if (byte === COLON) {
      valueStart = at + 1;
    } else if (byte === COMMA || byte === CLOSE_OBJECT) {
      if (valueStart > keyStart) {
        const key = JSON.parse(json.toString('utf8', keyStart, valueStart - 1)) as string;
        members.set(key, json.subarray(valueStart, at));
        if (key === lastKey) return members;
      }
      if (byte === CLOSE_OBJECT && depth === 1) return members;
      keyStart = at + 1;
    }
  }
  throw new SyntaxError('the text is not a whole JSON object');
}

/** The reverse of `splitObject`, as parts that are still to be concatenated. */
export function joinObject(members: Iterable<readonly [string, Buffer]>): Buffer[] {
  const parts: Buffer[] = [];
  for (const [key, value] of members)
    parts.push(Buffer.from(`${parts.length ? ',' : '{'}${JSON.stringify(key)}:`), value);
  return [...parts, Buffer.from(parts.length ? '}' : '{}')];
}

/** Inside the list object, and inside its array. */
const ITEM_DEPTH = 2;
const ITEM_STAND_IN = Buffer.from('null');

/** Takes the items out of a Kubernetes list that arrives in chunks, so that the list is never whole in memory. */
export class ListSplitter {
  readonly #envelope: Buffer[] = [];
  /** The chunks so far of the item that is being read. */
  #item?: Buffer[];
  #depth = 0;
  #inArray = false;
  #inString = false;
  #escaped = false;

  /** The items that this chunk completes. */
  push(chunk: Buffer): Buffer[] {
    const items: Buffer[] = [];
    let start = 0;
    for (let at = this.#skipString(chunk, 0); at < chunk.length; at++) {
      const byte = chunk[at];
      if (byte === QUOTE) {
        this.#inString = true;
        at = this.#skipString(chunk, at + 1) - 1;
      } else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
        if (this.#depth === ITEM_DEPTH - 1) this.#inArray = byte === OPEN_ARRAY;
        if (this.#depth++ !== ITEM_DEPTH || !this.#inArray) continue;
        this.#envelope.push(Buffer.from(chunk.subarray(start, at)), ITEM_STAND_IN);
        [this.#item, start] = [[], at];
      } else if ((byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) && --this.#depth === ITEM_DEPTH && this.#item) {
        const last = chunk.subarray(start, at + 1);
        items.push(this.#item.length ? Buffer.concat([...this.#item, last]) : last);
        [this.#item, start] = [undefined, at + 1];
      }
    }
    (this.#item ?? this.#envelope).push(chunk.subarray(start));
    return items;
  }

  /** The list with a null in place of each item. Throws if the text has ended early. */
  envelope(): unknown {
    return JSON.parse(Buffer.concat(this.#envelope).toString());
  }

  /** The position after the string that is being read, if there is one, or the end of the chunk. */
  #skipString(chunk: Buffer, from: number): number {
    if (!this.#inString) return from;
    let at = this.#escaped ? from + 1 : from;
    for (; at < chunk.length && chunk[at] !== QUOTE; at++) if (chunk[at] === BACKSLASH) at++;
    this.#escaped = at > chunk.length;
    this.#inString = at >= chunk.length;
    return Math.min(at + 1, chunk.length);
  }
}
