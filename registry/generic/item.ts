import { stringify } from '../../apis/meta/json.js';
import type { Column, KubeObject } from '../../apis/meta/types.js';

export type Cell = string | number;

/** One version of a served object. Each encoding is made once, and shared by every answer that holds it. */
export interface Item {
  /** May have to parse the JSON, so it is for the rare representations, such as YAML. */
  object(): KubeObject;
  json(): Buffer;
  /** The JSON of `metadata` alone. */
  metadataJson(): Buffer;
  /** One for each column. An age column holds the time of creation in milliseconds, or NaN. */
  cells(): readonly Cell[];
}

export function cellsOf(object: KubeObject, columns: readonly Column[]): Cell[] {
  return columns.map(({ cell }) =>
    cell === 'age' ? Date.parse(object.metadata.creationTimestamp ?? '') : cell(object),
  );
}

/** An item that keeps no encoding, for an object that only one answer holds. */
export function itemOf(object: KubeObject, columns: readonly Column[]): Item {
  return {
    object: () => object,
    json: () => Buffer.from(stringify(object)),
    metadataJson: () => Buffer.from(stringify(object.metadata)),
    cells: () => cellsOf(object, columns),
  };
}
