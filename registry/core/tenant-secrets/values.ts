/**
 * A TenantSecret is read with `stringData` as a mirror of `data`: the same base64 text. Written, it is plain text.
 * So a write must tell the entries that its caller set from those that it only read and sent back.
 */
import { getOwn, getPath, isObject, jsonEqual, type JsonObject } from '../../../apis/meta/json.js';
import type { KubeObject, StringMap } from '../../../apis/meta/types.js';
import { readRecord } from '../../backing/records.js';
import { LAST_APPLIED } from '../../generic/fieldmanager/last-applied.js';

export type TenantSecret = KubeObject & { type?: string; data?: StringMap; stringData?: StringMap };

type Warn = (text: string) => void;

const IGNORED = 'stringData is ignored because data is not empty: send one of the two';

const encode = (text: string): string => Buffer.from(text).toString('base64');

/** As the host would return it: without line breaks. */
const canonical = (base64: string): string => Buffer.from(base64, 'base64').toString('base64');

function mapOf(entries: Iterable<[string, string]>): StringMap | undefined {
  const all = [...entries];
  return all.length ? Object.fromEntries(all) : undefined;
}

/** The values of a whole object, which replace all that were there. `read` is what its caller may have read. */
export function replacedValues(
  { data = {}, stringData = {} }: TenantSecret,
  read: StringMap | undefined,
  warn: Warn,
): StringMap | undefined {
  const strings = Object.entries(stringData);
  const isMirror = ([key, text]: [string, string]): boolean => text === getOwn(read, key);
  if (Object.keys(data).length) {
    if (strings.some(([key, text]) => !isMirror([key, text]) && text !== getOwn(data, key))) warn(IGNORED);
    return mapOf(Object.entries(data).map(([key, value]) => [key, canonical(value)]));
  }
  // The caller has removed every key from `data`, and has not touched the mirror.
  if (strings.length && jsonEqual(stringData, read) && strings.some(([, text]) => text)) return undefined;
  return mapOf(strings.map(([key, text]) => [key, isMirror([key, text]) ? text : encode(text)]));
}

/** The values after a patch, which may set and remove keys through either field. For one key, `data` wins. */
export function patchedValues(patched: TenantSecret, stored: TenantSecret, named: JsonObject): StringMap | undefined {
  const values = new Map(Object.entries(patched.data ?? {}).map(([key, value]) => [key, canonical(value)]));
  const isNamed = (...path: string[]): boolean => typeof getPath(named, path) === 'string';
  const isEcho = echoOfManifest(patched, stored);
  for (const key of new Set([...Object.keys(patched.stringData ?? {}), ...Object.keys(stored.data ?? {})])) {
    const [text, read] = [getOwn(patched.stringData, key), getOwn(stored.data, key)];
    const setInData = isNamed('data', key) || (values.has(key) && values.get(key) !== read);
    // A patch that removes `stringData` as a whole removes no value.
    if (setInData || !patched.stringData || isEcho(key, text)) continue;
    if (text === undefined) values.delete(key);
    else if (text !== read) values.set(key, encode(text));
  }
  return mapOf(values);
}

/**
 * kubectl apply sends whatever differs from its manifest. In a manifest with `data`, such as an edited export,
 * `stringData` counts for nothing, and must not start to count because only it differs.
 */
function echoOfManifest(patched: TenantSecret, stored: TenantSecret): (key: string, text?: string) => boolean {
  const manifest = readRecord(patched, LAST_APPLIED);
  if (!isObject(manifest) || !isObject(manifest['data']) || !Object.keys(manifest['data']).length) return () => false;
  const isNew = patched.metadata.annotations?.[LAST_APPLIED] !== stored.metadata.annotations?.[LAST_APPLIED];
  return (key, text) => (text === undefined ? isNew : text === getPath(manifest, ['stringData', key]));
}
