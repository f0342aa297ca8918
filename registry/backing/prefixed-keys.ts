import { field, type FieldError } from '../../apis/meta/field-errors.js';
import { nonEmpty, setOwn } from '../../apis/meta/json.js';
import { qualifiedNameProblem } from '../../apis/meta/names.js';
import type { ObjectMeta, StringMap } from '../../apis/meta/types.js';

/** Goes before a caller's keys on a backing object, so that they cannot pass for anybody else's. */
export const CALLER_PREFIX = 'apps.cozystack.io-';

/** The served and the backing object share a UID, so the garbage collector must find these finalizers on both. */
const COLLECTOR_FINALIZERS = new Set(['foregroundDeletion', 'orphan']);

/** The caller's entries of a backing object's map. */
export function callersEntries(map: StringMap | undefined): StringMap | undefined {
  let entries: StringMap | undefined;
  for (const [key, value] of Object.entries(map ?? {})) {
    if (key.startsWith(CALLER_PREFIX)) setOwn((entries ??= {}), key.slice(CALLER_PREFIX.length), value);
  }
  return entries;
}

/** A backing object's map with the caller's entries replaced. */
export function withCallersEntries(map: StringMap | undefined, entries: StringMap | undefined): StringMap | undefined {
  const merged = [
    ...Object.entries(map ?? {}).filter(([key]) => !key.startsWith(CALLER_PREFIX)),
    ...Object.entries(entries ?? {}).map(([key, value]): [string, string] => [CALLER_PREFIX + key, value]),
  ];
  return merged.length ? Object.fromEntries(merged) : undefined;
}

function isCallers(finalizer: string): boolean {
  return COLLECTOR_FINALIZERS.has(finalizer) || finalizer.startsWith(CALLER_PREFIX);
}

function storedFinalizer(finalizer: string): string {
  return COLLECTOR_FINALIZERS.has(finalizer) ? finalizer : CALLER_PREFIX + finalizer;
}

export function callersFinalizers(stored: readonly string[] = []): string[] | undefined {
  const shown = (one: string): string => (COLLECTOR_FINALIZERS.has(one) ? one : one.slice(CALLER_PREFIX.length));
  return nonEmpty(stored.filter(isCallers).map(shown));
}

/** A backing object's finalizers with the caller's replaced. Those of others keep their places. */
export function withCallersFinalizers(
  stored: readonly string[] = [],
  wanted: readonly string[] = [],
): string[] | undefined {
  const queue = wanted.map(storedFinalizer);
  return nonEmpty([...stored.flatMap((one) => (isCallers(one) ? queue.splice(0, 1) : one)), ...queue]);
}

/** A key of up to this length is valid with the prefix too, since the tightest limit on a key is 63 characters. */
const ALWAYS_FITS = 63 - CALLER_PREFIX.length;

/** Reports the keys that are valid as the caller sent them, but too long with the prefix. */
export function validatePrefixedKeys(
  metadata: ObjectMeta,
  fields: readonly ('labels' | 'annotations' | 'finalizers')[],
): FieldError[] {
  const detail = `is stored after the ${CALLER_PREFIX.length} characters of "${CALLER_PREFIX}", and then its`;
  return fields.flatMap((name) => {
    const keys = name === 'finalizers' ? (metadata[name] ?? []) : Object.keys(metadata[name] ?? {});
    const long = keys.filter((key) => key.length > ALWAYS_FITS);
    return long.flatMap((key) => {
      const problem = qualifiedNameProblem(CALLER_PREFIX + key.toLowerCase());
      if (!problem || qualifiedNameProblem(key.toLowerCase())) return [];
      return field.invalid(`metadata.${name}`, key, `${detail} ${problem}`);
    });
  });
}
