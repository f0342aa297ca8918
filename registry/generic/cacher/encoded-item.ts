import { LRUCache } from 'lru-cache';
import { ownBuffer } from '../../../apis/codec/buffers.js';
import { parseJson } from '../../../apis/codec/json-codec.js';
import { selectableValues } from '../../../apis/meta/field-selector.js';
import { stringify } from '../../../apis/meta/json.js';
import type { Cell, KubeObject, ObjectMeta, StringMap } from '../../../apis/meta/types.js';
import {
  cellsOf,
  itemIdentityOf,
  wholeObjectMetadata,
  type Item,
  type ItemIdentity,
  type Presentation,
} from '../item.js';

/** A served object as JSON, with the little that selectors and Tables need of it. */
export interface ItemText {
  /** The object is `head`, `metadata` and `tail`, one after the other. */
  head: string;
  metadata: string;
  tail: string;
  /** For PartialObjectMetadata, if that shows more. */
  partialMetadata?: string;
  summary: ItemSummary;
}

export interface ItemSummary {
  identity: ItemIdentity;
  labels?: CompactLabels;
  /** For field selectors, if the resource has selectable fields. */
  fields?: StringMap;
  cells: readonly Cell[];
  /** It is the placeholder of an object that could not be converted. */
  unreadable: boolean;
}

export interface CachedItem extends Item, Pick<ItemSummary, 'fields' | 'unreadable'> {
  labels(): StringMap | undefined;
}

/** As an object, labels take several times their size. So more than a few are kept as JSON. */
type CompactLabels = StringMap | string;
const MAX_PARSED_LABELS = 32;

function compactLabels(labels: StringMap | undefined): CompactLabels | undefined {
  return labels && Object.keys(labels).length > MAX_PARSED_LABELS ? JSON.stringify(labels) : labels;
}

/** Every watcher with a selector asks for the labels of the same change. */
const recentLabels = new LRUCache<string, StringMap>({ max: 8, memoMethod: (json) => JSON.parse(json) as StringMap });

export function parsedLabels(labels: CompactLabels | undefined): StringMap | undefined {
  return typeof labels === 'string' ? recentLabels.memo(labels) : labels;
}

export function textOf(
  object: KubeObject,
  { columns, selectableFields, partialOnlyMetadata }: Presentation,
  { cells = cellsOf(object, columns), unreadable = false }: Partial<ItemSummary> = {},
): ItemText {
  const { apiVersion, kind, metadata, ...rest } = object;
  const shown = wholeObjectMetadata(metadata, partialOnlyMetadata);
  const content = stringify(rest);
  // Copied, because V8 keeps the whole of a long string for as long as a slice of it lives.
  const copied = structuredClone({ cells, fields: selectableFields && selectableValues(object, selectableFields) });
  return {
    head: `${stringify({ apiVersion, kind }).slice(0, -1)},"metadata":`,
    metadata: stringify(shown),
    tail: `${content === '{}' ? '' : ','}${content.slice(1)}`,
    partialMetadata: shown === metadata ? undefined : stringify(metadata),
    summary: { identity: itemIdentityOf(metadata), labels: compactLabels(metadata.labels), ...copied, unreadable },
  };
}

/** An item that is held as the very bytes that are sent. */
export class EncodedItem implements CachedItem {
  readonly unreadable: boolean;
  readonly fields?: StringMap;
  readonly #labels?: CompactLabels;
  readonly #json: Buffer;
  readonly #partialMetadata?: Buffer;
  readonly #metadataStart: number;
  readonly #metadataEnd: number;
  readonly #cells: readonly Cell[];

  constructor({ head, metadata, tail, partialMetadata, summary }: ItemText) {
    this.#labels = summary.labels;
    this.unreadable = summary.unreadable;
    this.fields = summary.fields;
    this.#json = ownBuffer([Buffer.from(head + metadata + tail)]);
    this.#partialMetadata = partialMetadata ? ownBuffer([Buffer.from(partialMetadata)]) : undefined;
    this.#metadataStart = Buffer.byteLength(head);
    this.#metadataEnd = this.#metadataStart + Buffer.byteLength(metadata);
    this.#cells = summary.cells;
  }

  identity(): ItemIdentity {
    return itemIdentityOf(JSON.parse(this.metadataJson()[0].toString()) as ObjectMeta);
  }

  labels(): StringMap | undefined {
    return parsedLabels(this.#labels);
  }

  object(): KubeObject {
    return parseJson(this.#json.toString()) as KubeObject;
  }

  json(): [Buffer] {
    return [this.#json];
  }

  metadataJson(): [Buffer] {
    return [this.#partialMetadata ?? this.#json.subarray(this.#metadataStart, this.#metadataEnd)];
  }

  cells(): readonly Cell[] {
    return this.#cells;
  }
}
