import { EVENT_ID, getScalarValue, SCALAR_STYLE, type AliasEvent, type Event, type ScalarEvent } from 'js-yaml';
import { isObject, numberFrom, setOwn, trimmed, type Json, type JsonObject } from '../meta/json.js';
import type { DecodedBody } from '../meta/options.js';
import type { StatusError } from '../meta/status.js';
import { Duplicates } from './duplicates.js';
import { MAX_TEXT_DEPTH, positionOf, TOO_DEEP, wellFormed } from './json-codec.js';
import type { MemberOffsets, Offsets } from './offsets.js';
import { invalidYaml, parseYamlEvents } from './yaml-events.js';
import { coreTagName, resolvePlain, resolveTagged, toJsonKey, type Scalar } from './yaml-scalars.js';

/** Aliases and merges may add about as many bytes of JSON as a request body can hold. */
const MAX_EXPANSION = 3 * 1024 * 1024;
/** Unlike an alias, a merge copies. Merges may copy this many keys, and one more for each character of the text. */
const BASE_MERGED_KEYS = 10_000;
const EXCESSIVE_ALIASING = 'the document contains excessive aliasing';
/** The punctuation around a value in JSON, roughly. */
const NODE_BYTES = 3;
const ABSENT = -1;
const QUOTED_STYLES: readonly ScalarEvent['style'][] = [SCALAR_STYLE.SINGLE_QUOTED, SCALAR_STYLE.DOUBLE_QUOTED];

type Value = Scalar | Json[] | JsonObject;

/** An anchor's value, with the bytes and the levels of nesting that each alias of it adds. */
interface Anchored {
  value: Value;
  bytes: number;
  height: number;
}

/** Builds JSON from js-yaml's events by the rules of Kubernetes' reader. An alias shares its anchor's value. */
export class YamlReader {
  /** The text, with some lines indented further. Offsets point into this. */
  readonly source: string;
  readonly #offsets?: Offsets;
  readonly #events: readonly Event[];
  readonly #path: (string | number)[] = [];
  /** An anchor whose node is still being read is `open`. */
  readonly #anchors = new Map<string, Anchored | 'open'>();
  #duplicates = new Duplicates();
  #index = 0;
  #offset = 0;
  #bytes = 0;
  #expansion = 0;
  #mergedKeys = 0;
  #depth = 0;
  #deepest = 0;

  constructor(text: string, offsets?: Offsets) {
    ({ source: this.source, events: this.#events } = parseYamlEvents(text));
    this.#offsets = offsets;
  }

  *documents(): Generator<DecodedBody> {
    while (this.#accept(EVENT_ID.DOCUMENT)) {
      this.#anchors.clear();
      this.#duplicates = new Duplicates();
      const value = this.#json(this.#node());
      this.#accept(EVENT_ID.POP);
      yield { value, duplicates: this.#duplicates.paths };
    }
  }

  /** Whether any document that has not been read has content. It builds none of them, so it cannot fail. */
  hasMore(): boolean {
    return this.#events.slice(this.#index).some((event) => {
      if (event.type === EVENT_ID.SCALAR) return this.#text(event) !== '';
      return event.type !== EVENT_ID.DOCUMENT && event.type !== EVENT_ID.POP;
    });
  }

  #node(): Value {
    const event = this.#events[this.#index++];
    if (!event || event.type === EVENT_ID.POP || event.type === EVENT_ID.DOCUMENT)
      throw this.#error('expected a value');
    if (event.type === EVENT_ID.ALIAS) return this.#alias(event);

    const anchor = this.#slice(event.anchorStart, event.anchorEnd);
    const bytesBefore = this.#bytes;
    const deepestBefore = this.#deepest;
    if (anchor) this.#anchors.set(anchor, 'open');
    this.#bytes += NODE_BYTES;
    this.#deepest = this.#depth;

    let value: Value;
    if (event.type === EVENT_ID.SCALAR) {
      value = this.#scalar(event);
    } else {
      this.#offset = event.start;
      this.#reach(++this.#depth);
      value = event.type === EVENT_ID.SEQUENCE ? this.#sequence() : this.#mapping();
      this.#depth--;
    }

    // A node inside this one may have reused the anchor's name, and the later definition wins.
    if (anchor && this.#anchors.get(anchor) === 'open') {
      this.#anchors.set(anchor, { value, bytes: this.#bytes - bytesBefore, height: this.#deepest - this.#depth });
    }
    this.#reach(deepestBefore);
    return value;
  }

  #alias(event: AliasEvent): Value {
    this.#offset = event.anchorStart;
    const anchored = this.#anchors.get(this.#slice(event.anchorStart, event.anchorEnd));
    if (!anchored) throw this.#error('an alias refers to an unknown anchor');
    if (anchored === 'open') throw this.#error('an alias refers to an anchor that contains it');
    this.#bytes += anchored.bytes;
    this.#expand(anchored.bytes);
    this.#reach(this.#depth + anchored.height);
    return anchored.value;
  }

  #scalar(event: ScalarEvent): Scalar {
    if (event.valueStart !== ABSENT) this.#offset = event.valueStart;
    const text = this.#text(event);
    this.#bytes += text.length;
    const tag = this.#slice(event.tagStart, event.tagEnd);
    if (!tag && event.style === SCALAR_STYLE.PLAIN) return resolvePlain(text);
    const value = tag ? resolveTagged(wellFormed(text), tag) : wellFormed(text);
    if (value === undefined) throw this.#error(`a value is not a valid !!${coreTagName(tag)}`);
    return value;
  }

  /** js-yaml ends a block with a line break even where the input ends without one; Kubernetes does not. */
  #text(event: ScalarEvent): string {
    const text = getScalarValue(this.source, event);
    const isBlock = event.style === SCALAR_STYLE.LITERAL_BLOCK || event.style === SCALAR_STYLE.FOLDED_BLOCK;
    const cutShort = isBlock && event.valueEnd === this.source.length && !/[\r\n]/.test(this.source.slice(-1));
    return cutShort && text.endsWith('\n') ? text.slice(0, -1) : text;
  }

  #sequence(): Json[] {
    const items: Json[] = [];
    while (!this.#accept(EVENT_ID.POP)) {
      this.#offsets?.set(items, items.length, this.#nextOffsets(this.#events[this.#index]));
      items.push(this.#member(items.length));
    }
    return this.#offsets ? items : trimmed(items);
  }

  #mapping(): JsonObject {
    const object: JsonObject = {};
    // A key may override one that `<<` merged in, so only keys written in this mapping count as duplicates.
    const written = new Set<string>();
    while (!this.#accept(EVENT_ID.POP)) {
      const event = this.#events[this.#index];
      const key = this.#key();
      if (key === '<<' && this.#marksMerge(event)) {
        this.#merge(object, this.#node());
        continue;
      }
      if (written.has(key)) this.#duplicates.add(() => [...this.#path, key]);
      written.add(key);
      this.#offsets?.set(object, key, this.#nextOffsets(event));
      setOwn(object, key, this.#member(key));
    }
    return object;
  }

  #key(): string {
    const key = this.#node();
    if (typeof key === 'object') throw this.#error('a key must be a string, a number or a boolean');
    return toJsonKey(key);
  }

  #member(segment: string | number): Json {
    this.#path.push(segment);
    const value = this.#json(this.#node());
    this.#path.pop();
    return value;
  }

  /** Of the member that starts with this event, and whose value comes next. An empty item has none. */
  #nextOffsets(first: Event | undefined): MemberOffsets | undefined {
    const quoted = first?.type === EVENT_ID.SCALAR && QUOTED_STYLES.includes(first.style);
    const start = offsetOf(first);
    return start === ABSENT
      ? undefined
      : { start: quoted ? start - 1 : start, value: offsetOf(this.#events[this.#index]) };
  }

  #marksMerge(event: Event | undefined): boolean {
    if (event?.type !== EVENT_ID.SCALAR) return false;
    const tag = this.#slice(event.tagStart, event.tagEnd);
    return tag ? coreTagName(tag) === 'merge' : event.style === SCALAR_STYLE.PLAIN;
  }

  /** `<<`. Of several maps the first wins. As in Kubernetes, it overrides the keys that are written before it. */
  #merge(object: JsonObject, merged: Value): void {
    for (const source of Array.isArray(merged) ? merged.toReversed() : [merged]) {
      if (!isObject(source)) throw this.#error('a merge key needs a map or a list of maps');
      const keys = Object.keys(source);
      this.#mergedKeys += Math.max(1, keys.length);
      if (this.#mergedKeys > BASE_MERGED_KEYS + this.source.length) throw this.#error(EXCESSIVE_ALIASING);
      this.#expand(keys.length * NODE_BYTES);
      for (const key of keys) {
        setOwn(object, key, source[key]);
        this.#offsets?.set(object, key, this.#offsets.get(source, key));
      }
    }
  }

  #json(value: Value): Json {
    if (typeof value !== 'number' && typeof value !== 'bigint') return value;
    if (!Number.isFinite(Number(value))) throw this.#error('JSON has no infinity or NaN');
    return numberFrom(String(value));
  }

  #reach(depth: number): void {
    if (depth > MAX_TEXT_DEPTH) throw this.#error(TOO_DEEP);
    this.#deepest = Math.max(this.#deepest, depth);
  }

  #expand(bytes: number): void {
    this.#expansion += bytes;
    if (this.#expansion > MAX_EXPANSION) throw this.#error(EXCESSIVE_ALIASING);
  }

  #accept(type: Event['type']): boolean {
    if (this.#events[this.#index]?.type !== type) return false;
    this.#index++;
    return true;
  }

  #slice(start: number, end: number): string {
    return start === ABSENT ? '' : this.source.slice(start, end);
  }

  #error(cause: string): StatusError {
    return invalidYaml(positionOf(this.source, this.#offset).line, cause);
  }
}

function offsetOf(event: Event | undefined): number {
  if (event?.type === EVENT_ID.SCALAR) return event.valueStart;
  if (event?.type === EVENT_ID.ALIAS) return event.anchorStart - 1;
  return event && 'start' in event ? event.start : ABSENT;
}
