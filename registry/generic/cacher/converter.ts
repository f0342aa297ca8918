import { setImmediate as nextTurn } from 'node:timers/promises';
import { parseJson } from '../../../apis/codec/json-codec.js';
import { matchesFields } from '../../../apis/meta/field-selector.js';
import { stringify } from '../../../apis/meta/json.js';
import { matchesLabels } from '../../../apis/meta/label-selector.js';
import type { Selectors } from '../../../apis/meta/options.js';
import { qualifiedName } from '../../../apis/meta/status.js';
import { apiVersionOf, type KubeObject, type StringMap } from '../../../apis/meta/types.js';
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

/** An entry under its served name. `item` is filled when it is first needed. */
export interface Row<B extends KubeObject> {
  readonly entry: Entry<B>;
  readonly namespace: string;
  readonly name: string;
  item?: EncodedItem;
}

/** Turns entries into what one view serves, each of them once. */
export class Rows<B extends KubeObject> {
  readonly #view: View<B>;
  readonly #telemetry: Telemetry;
  #rows = new WeakMap<Entry<B>, Row<B>>();

  constructor(view: View<B>, telemetry: Telemetry) {
    this.#view = view;
    this.#telemetry = telemetry;
  }

  of(entry: Entry<B>): Row<B> {
    let row = this.#rows.get(entry);
    if (!row) {
      const { namespace, name } = entry;
      row = { entry, namespace, name: this.#view.nameOf({ metadata: { namespace, name } }), item: undefined };
      this.#rows.set(entry, row);
    }
    return row;
  }

  item(row: Row<B>): EncodedItem {
    return (row.item ??= this.#convert(row));
  }

  selects({ fieldSelector, labelSelector }: Selectors, row: Row<B>): boolean {
    if (fieldSelector.length && !matchesFields(fieldSelector, row)) return false;
    return !labelSelector.length || matchesLabels(labelSelector, this.item(row).labels);
  }

  /** The items of up to `limit` selected rows from `start` on, and where that left off. Lets other requests run. */
  async select(
    rows: readonly Row<B>[],
    selectors: Selectors,
    start = 0,
    limit = Infinity,
  ): Promise<{ items: EncodedItem[]; end: number }> {
    const items = [];
    let turnEndsAt = performance.now() + TURN_MS;
    let end = start;
    for (let row; items.length < limit && (row = rows[end]); end++) {
      const known = row.item;
      if (this.selects(selectors, row)) items.push(this.item(row));
      if (row.item !== known && performance.now() > turnEndsAt) {
        await nextTurn();
        turnEndsAt = performance.now() + TURN_MS;
      }
    }
    return { items, end };
  }

  clear(): void {
    this.#rows = new WeakMap();
  }

  #convert(row: Row<B>): EncodedItem {
    const { info } = this.#view;
    try {
      const object = this.#view.present(row.entry.backing());
      return new EncodedItem(object, cellsOf(object, info.columns));
    } catch (error) {
      const resource = qualifiedName(info);
      // The error's message could quote the object, so only where it was thrown is logged.
      const at = error instanceof Error ? /^\s+at (.*)/m.exec(error.stack?.replace(error.message, '') ?? '')?.[1] : '';
      const object = `${row.namespace}/${row.name}`;
      this.#telemetry.log.error({ resource, object, at }, 'cannot convert an object, so lists show only its metadata');
      cacheMetrics(this.#telemetry.metrics).unreadable.inc({ resource });
      return this.#standIn(row);
    }
  }

  /** Failing the list would stop namespace deletion, and leaving the object out would have its dependents collected. */
  #standIn(row: Row<B>): EncodedItem {
    const { info } = this.#view;
    const backing = row.entry.backing();
    const { namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp, ownerReferences } = backing.metadata;
    const known = { namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp, ownerReferences };
    const shown = this.#metadataAlone(backing) ?? { name: row.name, ...known };
    const metadata = { ...shown, annotations: { [this.#view.unreadableAnnotation]: 'true' } };
    const cells = info.columns.map(({ cell, format }) =>
      cell === 'age' ? Date.parse(creationTimestamp ?? '') : format === 'name' ? row.name : '',
    );
    return new EncodedItem({ apiVersion: apiVersionOf(info), kind: info.kind, metadata }, cells, true);
  }

  /** Labels and finalizers can usually still be told, since it is content or an annotation that is at fault. */
  #metadataAlone({ apiVersion, kind, metadata }: B): KubeObject['metadata'] | undefined {
    try {
      return this.#view.present({ apiVersion, kind, metadata: { ...metadata, annotations: undefined } } as B).metadata;
    } catch {
      return undefined;
    }
  }
}
