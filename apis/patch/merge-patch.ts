import { show } from '../meta/field-errors.js';
import { copyObject, entriesOf, getOwn, getPath, isObject, setOwn, type Json, type JsonObject } from '../meta/json.js';
import { badRequest, unsupportedMediaType } from '../meta/status.js';

const DIRECTIVE = /^\$(?:patch$|retainKeys$|setElementOrder\/|deleteFromPrimitiveList\/)/;

/** RFC 7386. As in Kubernetes, objects inside a list lose their null members too, unless the list replaces an object. */
export function applyMergePatch(target: Json | undefined, patch: Json): Json {
  if (Array.isArray(patch) && !isObject(target)) return patch.map((item) => applyMergePatch(undefined, item));
  return isObject(patch) ? mergeObjects(target, patch) : patch;
}

/**
 * Applies a strategic merge patch as a merge patch, except that finalizers and ownerReferences are merged. A directive
 * such as `$patch` is a 415, on which the garbage collector falls back to another type of patch.
 */
export function applyStrategicPatch(target: JsonObject, patch: JsonObject): JsonObject {
  refuseDirectives(patch);
  const merged = mergeObjects(target, patch);
  if (!isObject(patch.metadata) || !isObject(merged.metadata)) return merged;

  const metadata = { ...merged.metadata };
  const { finalizers, ownerReferences } = patch.metadata;
  const existing = (name: string): Json[] => {
    const list = getPath(target, ['metadata', name]);
    return Array.isArray(list) ? list : [];
  };
  if (Array.isArray(finalizers)) metadata.finalizers = [...new Set([...existing('finalizers'), ...finalizers])];
  if (Array.isArray(ownerReferences)) {
    metadata.ownerReferences = mergeOwners(existing('ownerReferences'), ownerReferences);
  }
  return { ...merged, metadata };
}

function mergeObjects(target: Json | undefined, patch: JsonObject): JsonObject {
  const merged = isObject(target) ? copyObject(target) : {};
  for (const [key, value] of entriesOf(patch)) {
    if (value === null) delete merged[key];
    else setOwn(merged, key, applyMergePatch(getOwn(merged, key), value));
  }
  return merged;
}

function mergeOwners(existing: readonly Json[], patches: readonly Json[]): Json[] {
  const owners = new Map(existing.map((owner) => [getPath(owner, ['uid']), owner]));
  const patched = new Set<string>();
  for (const patch of patches) {
    const uid = getPath(patch, ['uid']);
    if (typeof uid !== 'string') throw badRequest('each of metadata.ownerReferences needs its merge key, uid');
    if (patched.has(uid)) throw badRequest(`metadata.ownerReferences gives the uid ${show(uid)} twice`);
    patched.add(uid);
    owners.set(uid, applyMergePatch(owners.get(uid), patch));
  }
  return [...owners.values()];
}

function refuseDirectives(patch: Json): void {
  if (Array.isArray(patch)) patch.forEach(refuseDirectives);
  if (!isObject(patch)) return;
  for (const [key, value] of entriesOf(patch)) {
    if (DIRECTIVE.test(key)) {
      throw unsupportedMediaType(
        `the strategic merge patch directive ${show(key)} is not supported; send a merge patch or a JSON patch`,
      );
    }
    refuseDirectives(value);
  }
}
