import { decodeBody } from '../../../apis/codec/body.js';
import { VALUES_SECRET } from '../../../apis/cozystack/types.js';
import { SECRETS } from '../../../apis/meta/builtin-types.js';
import { getOwn, isNumber, isObject, numericValue, type Json, type JsonObject } from '../../../apis/meta/json.js';
import type { KubeObject, StringMap } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import { withTimeout } from '../../../client/concurrency/deadline.js';
import { HostResource } from '../../../client/resource.js';

/** Short enough that kubectl and Helm, which retry on our 503, get several tries in. */
const READ_TIMEOUT_MS = 3000;

/** Reads the platform's `_cluster` values live. Throws a `HostFailure` or `UnreadableValues`. */
export async function readClusterValues(host: HostClient, signal: AbortSignal): Promise<JsonObject> {
  const secrets = new HostResource<ValuesSecret>(host, SECRETS);
  const { namespace, name } = VALUES_SECRET;
  return clusterValuesOf(
    await withTimeout(signal, READ_TIMEOUT_MS, (limit) => secrets.get(namespace, name, { signal: limit })),
  );
}

export type ValuesSecret = KubeObject & { data?: StringMap };

export const VALUES_KEY = 'values.yaml';

/** The Secret's content cannot be used. The message says why, and never quotes it. */
export class UnreadableValues extends Error {}

/** The `_cluster` part of the platform's values. With no Secret, the platform has set nothing. */
function clusterValuesOf(secret: ValuesSecret | undefined): JsonObject {
  if (!secret) return {};
  const bytes = Buffer.from(secret.data?.[VALUES_KEY] ?? '', 'base64');
  if (!bytes.toString().trim()) throw new UnreadableValues('the key is missing or blank');
  return mapAt(looseMember(mapAt(parse(bytes), 'the document'), '_cluster'), '_cluster');
}

function parse(bytes: Buffer): Json {
  try {
    return decodeBody(bytes, 'yaml').value;
  } catch (error) {
    // A parser may quote a key, an anchor or a tag, so only the place is passed on.
    const line = /\bline \d+/.exec(error instanceof Error ? error.message : '');
    throw new UnreadableValues(`it is not valid YAML${line ? ` (${line[0]})` : ''}`);
  }
}

/** The value as a map, which is empty if the value is absent or null. */
export function mapAt(value: Json | undefined, what: string): JsonObject {
  if (value === undefined || value === null) return {};
  if (!isObject(value)) throw new UnreadableValues(`${what} is not a map`);
  return value;
}

/** Cozystack reads these values with Go's decoder, which matches a key in any case. */
export function looseMember(map: JsonObject, key: string): Json | undefined {
  const found = Object.hasOwn(map, key) ? key : Object.keys(map).findLast((one) => one.toLowerCase() === key);
  return found === undefined ? undefined : getOwn(map, found);
}

/** A boolean or a number as its text; anything else as it is. */
export function scalarAsText(value: Json): Json {
  if (isNumber(value)) return String(numericValue(value));
  return typeof value === 'boolean' ? String(value) : value;
}
