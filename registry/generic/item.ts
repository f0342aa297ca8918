import { stringify } from '../../apis/meta/json.js';
import type { Cell, Column, KubeObject, ObjectMeta, ResourceInfo } from '../../apis/meta/types.js';

/** The compact JSON of one value, in parts. Most are buffers that the cache holds, so they must not be changed. */
export type Fragments = Iterable<Buffer>;

export type ItemIdentity = Pick<ObjectMeta, 'name' | 'uid' | 'resourceVersion'>;

/** One version of a served object. Each encoding is made once, and shared by every answer that holds it. */
export interface Item {
  /** `object` would hold the event loop for too long. */
  readonly heavy?: boolean;
  identity(): ItemIdentity;
  /** May have to parse the JSON, so it is for the rare representations, such as YAML. */
  object(): KubeObject;
  json(): Fragments;
  /** The JSON of `metadata` alone. */
  metadataJson(): Fragments;
  /** One for each column. An age column holds the time of creation in milliseconds, or NaN. */
  cells(): readonly Cell[];
}

/** What of a resource decides how its objects are encoded. */
export type Presentation = Pick<ResourceInfo, 'columns' | 'selectableFields' | 'partialOnlyMetadata'>;

export function cellsOf(object: KubeObject, columns: readonly Column[]): Cell[] {
  return columns.map(({ cell }) =>
    cell === 'age' ? Date.parse(object.metadata.creationTimestamp ?? '') : cell(object),
  );
}

export function itemIdentityOf({ name, uid, resourceVersion }: ObjectMeta): ItemIdentity {
  return { name, uid, resourceVersion };
}

/** The metadata of the whole object. It is `metadata` itself if there is nothing to hide. */
export function wholeObjectMetadata(metadata: ObjectMeta, hidden: Presentation['partialOnlyMetadata']): ObjectMeta {
  if (!hidden?.some((key) => metadata[key] !== undefined)) return metadata;
  return { ...metadata, ...Object.fromEntries(hidden.map((key) => [key, undefined])) };
}

/** An item that keeps no encoding, for an object that only one answer holds. */
export function itemOf(
  object: KubeObject,
  columns: readonly Column[],
  partialOnlyMetadata?: Presentation['partialOnlyMetadata'],
): Item {
  const { metadata } = object;
  return {
    identity: () => itemIdentityOf(metadata),
    object: () => object,
    json: () => [Buffer.from(stringify({ ...object, metadata: wholeObjectMetadata(metadata, partialOnlyMetadata) }))],
    metadataJson: () => [Buffer.from(stringify(metadata))],
    cells: () => cellsOf(object, columns),
  };
}
