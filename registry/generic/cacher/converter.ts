import { setImmediate as nextTurn } from 'node:timers/promises';
import { parseJson } from '../../../apis/codec/json-codec.js';
import { matchesFields } from '../../../apis/meta/field-selector.js';
import { stringify } from '../../../apis/meta/json.js';
import { matchesLabels } from '../../../apis/meta/label-selector.js';
import type { Selectors } from '../../../apis/meta/options.js';
import { qualifiedName } from '../../../apis/meta/status.js';
import { apiVersionOf, objectKey, type KubeObject, type StringMap } from '../../../apis/meta/types.js';
import { cacheMetrics } from '../../../client/cache-metrics.js';
import type { Telemetry } from '../../../client/telemetry.js';
import { cellsOf, type Cell, type Item } from '../item.js';
import { ownBuffer, type Entry } from './entry.js';
import type { View } from './view.js';

const TURN_MS = 5;

/** A served object as bytes, with the little that selectors and Tables need of it. */
export class EncodedItem implements Item {
  readonly labels?: StringMap;
  readonly unreadable: boolean;
  readonly #json: Buffer;
  readonly #metadataStart: number;
  readonly #metadataEnd: number;
  readonly #cells: readonly Cell[];

  constructor({ apiVersion, kind, metadata, ...rest }: KubeObject, cells: readonly Cell[], unreadable = false) {
    const head = `${stringify({ apiVersion, kind }).slice(0, -1)},"metadata":`;
    const [middle, tail] = [stringify(metadata), stringify(rest)];
    this.labels = metadata.labels;
    this.unreadable = unreadable;
    this.#json = ownBuffer(`${head}${middle}${tail === '{}' ? '' : ','}${tail.slice(1)}`);
    this.#metadataStart = Buffer.byteLength(head);
    this.#metadataEnd = this.#metadataStart + Buffer.byteLength(middle);
    this.#cells = cells;
  }

  object(): KubeObject {
    return parseJson(this.#json.toString()) as KubeObject;
  }

  json(): Buffer {
    return this.#json;
  }

  metadataJson(): Buffer {
    return this.#json.subarray(this.#metadataStart, this.#metadataEnd);
  }

  cells(): readonly Cell[] {
    return this.#cells;
  }
}

/** A cache entry under the name that a view gives it. `item` is the converted object, filled on first use. */
export interface ServedObject<B extends KubeObject> {
  readonly entry: Entry<B>;
  readonly namespace: string;
  readonly name: string;
  item?: EncodedItem;
}

/** Converts cache entries to the objects that one view serves, and encodes each version only once. */
export class Converter<B extends KubeObject> {
  readonly #view: View<B>;
  readonly #telemetry: Telemetry;
  #served = new WeakMap<Entry<B>, ServedObject<B>>();

  constructor(view: View<B>, telemetry: Telemetry) {
    this.#view = view;
    this.#telemetry = telemetry;
  }

  served(entry: Entry<B>): ServedObject<B> {
    let served = this.#served.get(entry);
    if (!served) {
      const { namespace, name } = entry;
      served = { entry, namespace, name: this.#view.nameOf({ metadata: { namespace, name } }), item: undefined };
      this.#served.set(entry, served);
    }
    return served;
  }

  item(served: ServedObject<B>): EncodedItem {
    return (served.item ??= this.#convert(served));
  }

  matches({ fieldSelector, labelSelector }: Selectors, served: ServedObject<B>): boolean {
    if (fieldSelector.length && !matchesFields(fieldSelector, served)) return false;
    return !labelSelector.length || matchesLabels(labelSelector, this.item(served).labels);
  }

  /** Up to `limit` matching items from `start` on, and the index to go on from. It yields to other requests. */
  async select(
    objects: readonly ServedObject<B>[],
    selectors: Selectors,
    start = 0,
    limit = Infinity,
  ): Promise<{ items: EncodedItem[]; end: number }> {
    const items = [];
    let turnEndsAt = performance.now() + TURN_MS;
    let end = start;
    for (let served; items.length < limit && (served = objects[end]); end++) {
      const known = served.item;
      if (this.matches(selectors, served)) items.push(this.item(served));
      if (served.item !== known && performance.now() > turnEndsAt) {
        await nextTurn();
        turnEndsAt = performance.now() + TURN_MS;
      }
    }
    return { items, end };
  }

  clear(): void {
    this.#served = new WeakMap();
  }

  #convert(served: ServedObject<B>): EncodedItem {
    const { info } = this.#view;
    try {
      const object = this.#view.present(served.entry.backing());
      return new EncodedItem(object, cellsOf(object, info.columns));
    } catch (error) {
      const resource = qualifiedName(info);
      // The error's message could quote the object, so only where it was thrown is logged.
      const at = error instanceof Error ? /^\s+at (.*)/m.exec(error.stack?.replace(error.message, '') ?? '')?.[1] : '';
      const object = objectKey(served);
      this.#telemetry.log.error({ resource, object, at }, 'cannot convert an object, so lists show only its metadata');
      cacheMetrics(this.#telemetry.metrics).unreadable.inc({ resource });
      return this.#placeholder(served);
    }
  }

  /** Failing the list would stop namespace deletion, and leaving the object out would have its dependents collected. */
  #placeholder(served: ServedObject<B>): EncodedItem {
    const { info } = this.#view;
    const backing = served.entry.backing();
    const { namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp, ownerReferences } = backing.metadata;
    const known = { namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp, ownerReferences };
    const shown = this.#metadataAlone(backing) ?? { name: served.name, ...known };
    const metadata = { ...shown, annotations: { [this.#view.unreadableAnnotation]: 'true' } };
    const cells = info.columns.map(({ cell, format }) =>
      cell === 'age' ? Date.parse(creationTimestamp ?? '') : format === 'name' ? served.name : '',
    );
    return new EncodedItem({ apiVersion: apiVersionOf(info), kind: info.kind, metadata }, cells, true);
  }

  /** The fault is usually in the content or an annotation, so converting without those recovers the labels. */
  #metadataAlone({ apiVersion, kind, metadata }: B): KubeObject['metadata'] | undefined {
    try {
      return this.#view.present({ apiVersion, kind, metadata: { ...metadata, annotations: undefined } } as B).metadata;
    } catch {
      return undefined;
    }
  }
}
