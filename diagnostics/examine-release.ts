import { MAX_DEPTH } from '../apis/codec/json-codec.js';
import type { HelmRelease } from '../apis/helm/types.js';
import { entriesOf, isObject, type Json } from '../apis/meta/json.js';
import { UnreadableValues } from '../registry/apps/platform-defaults/values.js';

/** Defaulting and validating this many takes about a second. */
const MAX_VALUES = 50_000;
/** Each error holds its field's whole path, so many fields under one long key take far more memory than their JSON. */
const MAX_PATH_CHARACTERS = 2 ** 24;

/**
 * Runs `examine` on a tenant's release, unless its values would cost too much. Resolves to why it was not examined, or
 * to `undefined` if it was. So one release can neither end nor stall a scan of all.
 */
export async function examineRelease(release: HelmRelease, examine: () => unknown): Promise<string | undefined> {
  const excess = excessOf(release.spec?.values);
  if (excess) return excess;
  try {
    await examine();
    return undefined;
  } catch (error) {
    // That is a fault of the platform's values, and not of this release.
    if (error instanceof UnreadableValues) throw error;
    // The message may quote the values.
    return `it cannot be read (${error instanceof Error ? error.name : 'unknown error'})`;
  }
}

function excessOf(values: Json | undefined): string | undefined {
  // The spec is the second level of an application.
  const pending = [{ value: values, depth: 2, pathLength: 0 }];
  let pathCharacters = 0;
  for (const { value, depth, pathLength } of pending) {
    if (!Array.isArray(value) && !isObject(value)) continue;
    if (depth > MAX_DEPTH) return `it nests more than ${MAX_DEPTH} levels deep`;
    for (const [key, member] of Array.isArray(value) ? value.entries() : entriesOf(value)) {
      const child = { value: member, depth: depth + 1, pathLength: pathLength + String(key).length + 1 };
      pathCharacters += child.pathLength;
      if (pending.push(child) > MAX_VALUES) return `it holds more than ${MAX_VALUES} values`;
      if (pathCharacters > MAX_PATH_CHARACTERS) return 'the paths of its fields are too long';
    }
  }
  return undefined;
}
