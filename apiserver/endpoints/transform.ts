import { formatAge } from '../../apis/meta/duration.js';
import { show } from '../../apis/meta/field-errors.js';
import { ExactNumber, stringify, type Json } from '../../apis/meta/json.js';
import { badRequest } from '../../apis/meta/status.js';
import { apiVersionOf, type Cell, type Column, type ResourceInfo } from '../../apis/meta/types.js';
import type { Fragments, Item } from '../../registry/generic/item.js';
import type { ItemList } from '../../registry/generic/resource.js';
import type { Conversion } from './negotiation.js';
import { collectionJson, payloadOf, type Collection, type Value } from './payload.js';

/** Encodes objects as one request asks for them: whole, as PartialObjectMetadata, or as rows of a Table. */
export interface Transform {
  /** Transforms with the same key encode an item the same. Absent if the bytes depend on the time or the request. */
  key?: string;
  object(item: Item): Value;
  list(list: ItemList): Collection;
}

/** Of a resource or a subresource. */
type KindInfo = Pick<ResourceInfo, 'group' | 'version' | 'kind' | 'columns'>;

type Encoder = (item: Item) => Value;

const CLOSE = Buffer.from('}');
const NULL = payloadOf(null);

function* each(items: readonly Item[], encoder: Encoder): Generator<Value> {
  for (const item of items) yield encoder(item);
}

/** Completes an object, of which `opening` has all but the value of the last field. */
export function* enclosed(opening: Buffer, value: Fragments, closing: Buffer = CLOSE): Generator<Buffer> {
  yield opening;
  yield* value;
  yield closing;
}

const whole: Encoder = (item) => ({ json: item.json(), heavy: item.heavy });

function metadataOnly(apiVersion: string): Encoder {
  const open = Buffer.from(`{"kind":"PartialObjectMetadata","apiVersion":"${apiVersion}","metadata":`);
  return (item) => ({ json: enclosed(open, item.metadataJson()), heavy: item.heavy });
}

function itemsTransform(apiVersion: string, kind: string, object: Encoder): Transform {
  return {
    key: apiVersion,
    object,
    list: ({ metadata, items }) => ({
      head: { kind: `${kind}List`, apiVersion, metadata },
      key: 'items',
      members: each(items, object),
      items: object === whole ? items : undefined,
    }),
  };
}

function rowObject(apiVersion: string, includeObject: string): Encoder {
  if (includeObject === 'Metadata') return metadataOnly(apiVersion);
  if (includeObject === 'Object') return whole;
  if (includeObject === 'None') return () => NULL;
  const why = `includeObject: Invalid value: ${show(includeObject)}: must be 'Metadata', 'Object', 'None', or empty`;
  throw badRequest(`Unable to convert to Table as requested: ${why}`);
}

function shownCell(cell: Cell, column: Column | undefined): Json {
  if (typeof cell === 'bigint') return new ExactNumber(String(cell));
  if (typeof cell !== 'number' || (column?.cell !== 'age' && column?.type !== 'date')) return cell;
  return Number.isNaN(cell) ? '<unknown>' : formatAge(Date.now() - cell);
}

/** As in Kubernetes, only the first Table has the column definitions: a watch does not repeat them in each event. */
function tableTransform({ columns }: KindInfo, apiVersion: string, embedded: Encoder): Transform {
  let columnDefinitions: object[] | null = columns.map(({ name, type, format = '', description, priority = 0 }) => {
    return { name, type, format, description, priority };
  });
  const row: Encoder = (item) => {
    const cells = item.cells().map((cell, i) => shownCell(cell, columns[i]));
    const { json, heavy } = embedded(item);
    return { json: enclosed(Buffer.from(`{"cells":${stringify(cells)},"object":`), json), heavy };
  };
  const list = ({ metadata, items }: ItemList): Collection => {
    const head = { kind: 'Table', apiVersion, metadata, columnDefinitions };
    columnDefinitions = null;
    return { head, key: 'rows', members: each(items, row) };
  };
  const object: Encoder = (item) => {
    const { resourceVersion = '' } = item.identity();
    return { json: collectionJson(list({ metadata: { resourceVersion }, items: [item] })), heavy: item.heavy };
  };
  return { object, list };
}

export function transformFor(info: KindInfo, conversion: Conversion | undefined, query: URLSearchParams): Transform {
  if (!conversion) return itemsTransform(apiVersionOf(info), info.kind, whole);
  const apiVersion = apiVersionOf(conversion);
  if (conversion.kind !== 'Table') return itemsTransform(apiVersion, 'PartialObjectMetadata', metadataOnly(apiVersion));
  return tableTransform(info, apiVersion, rowObject(apiVersion, query.get('includeObject') || 'Metadata'));
}
