import { decodeBody } from '../../../apis/codec/body.js';
import { VALUES_SECRET } from '../../../apis/cozystack/types.js';
import { SECRETS } from '../../../apis/meta/builtin-types.js';
import { getOwn, isNumber, isObject, numericValue, type Json, type JsonObject } from '../../../apis/meta/json.js';
import type { DecodedBody } from '../../../apis/meta/options.js';
import { messageOf } from '../../../apis/meta/status.js';
import type { KubeObject, StringMap } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import { withTimeout } from '../../../client/concurrency/deadline.js';
import { HostResource } from '../../../client/resource.js';

export const VALUES_KEY = 'values.yaml';
export const APPLICATION_DEFAULTS_KEY = 'application-defaults.yaml';

/** Short enough that kubectl and Helm, which retry on our 503, get several tries in. */
const READ_TIMEOUT_MS = 3000;

/** One key of the Secret cannot be used. The message says why, and quotes none of its values. */
export class UnreadableValues extends Error {
  readonly key: string;

  constructor(message: string, key = VALUES_KEY) {
    super(message);
    this.key = key;
  }
}

/** Reads the Secret live. Throws a `HostFailure`. */
export async function readPlatformValues(host: HostClient, signal: AbortSignal): Promise<PlatformValues> {
  const secrets = new HostResource<KubeObject & { data?: StringMap }>(host, SECRETS);
  const { namespace, name } = VALUES_SECRET;
  const secret = await withTimeout(signal, READ_TIMEOUT_MS, (limit) => secrets.get(namespace, name, { signal: limit }));
  return new PlatformValues(secret && (secret.data ?? {}));
}

/**
 * The content of the platform's Secret. Each key is parsed when it is first needed, so that a fault in one fails only
 * the kinds that use it. The getters throw `UnreadableValues`.
 */
export class PlatformValues {
  /** In base64, as a Secret has it. `undefined` if there is no Secret, and so the platform has set nothing. */
  readonly data: StringMap | undefined;
  #valuesFile?: DecodedBody;
  #applicationDefaults?: ApplicationDefaultsFile;

  constructor(data?: StringMap) {
    this.data = data;
  }

  get valuesFile(): DecodedBody {
    return (this.#valuesFile ??= this.data ? parseValues(this.#bytes(VALUES_KEY)) : { value: {}, duplicates: [] });
  }

  /** The `_cluster` part of values.yaml. */
  get cluster(): JsonObject {
    return mapAt(looseMember(mapAt(this.valuesFile.value, 'the document'), '_cluster'), '_cluster');
  }

  get applicationDefaults(): ApplicationDefaultsFile {
    return (this.#applicationDefaults ??= parseApplicationDefaults(this.#bytes(APPLICATION_DEFAULTS_KEY)));
  }

  #bytes(key: string): Buffer {
    return Buffer.from(this.data?.[key] ?? '', 'base64');
  }
}

export interface ApplicationDefaultsFile {
  /** A partial spec for each plural. */
  entries: JsonObject;
  /** The dotted paths of the keys that are given twice. */
  duplicates: readonly string[];
}

function parseValues(bytes: Buffer): DecodedBody {
  if (!bytes.toString().trim()) throw new UnreadableValues('the key is missing or blank');
  return parse(bytes, VALUES_KEY);
}

function parseApplicationDefaults(bytes: Buffer): ApplicationDefaultsFile {
  const { value, duplicates, hasMoreDocuments } = parse(bytes, APPLICATION_DEFAULTS_KEY);
  if (hasMoreDocuments) throw new UnreadableValues('it has several YAML documents', APPLICATION_DEFAULTS_KEY);
  return { entries: mapAt(value, 'the document', APPLICATION_DEFAULTS_KEY), duplicates };
}

function parse(bytes: Buffer, key: string): DecodedBody {
  try {
    return decodeBody(bytes, 'yaml');
  } catch (error) {
    // A parser may quote a key, an anchor or a tag, so only the place or the encoding is passed on.
    const [hint] = /\bline \d+|not valid UTF-\w+$/.exec(messageOf(error)) ?? [];
    throw new UnreadableValues(`it is not valid YAML${hint ? ` (${hint})` : ''}`, key);
  }
}

/** A key of the Secret's YAML, for a message. With no space after its colon, a key holds its value, which is cut off. */
export function showKey(key: string): string {
  const [start = ''] = /^[\w.[\]-]{0,200}/.exec(key) ?? [];
  return start === key ? key : `${start}...`;
}

/** The value as a map, which is empty if the value is absent or null. */
export function mapAt(value: Json | undefined, what: string, key = VALUES_KEY): JsonObject {
  if (value === undefined || value === null) return {};
  if (!isObject(value)) throw new UnreadableValues(`${what} is not a map`, key);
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
