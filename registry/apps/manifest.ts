/**
 * A field that a manifest names is stored even at its default value, which pins it. An object that was read and sent
 * back pins nothing. This file tells the two apart, for each verb by which a manifest can arrive.
 */
import {
  copyObject,
  entriesOf,
  getOwn,
  isObject,
  jsonEqual,
  objectAt,
  setOwn,
  type Json,
  type JsonObject,
} from '../../apis/meta/json.js';
import type { Schema } from '../../apis/meta/schema.js';
import type { KubeObject } from '../../apis/meta/types.js';
import { leavesOutDefault } from '../../openapi/defaulting/omitted-defaults.js';
import { LAST_APPLIED, lastAppliedOf } from '../generic/fieldmanager/last-applied.js';
import type { Edit } from '../generic/store/strategy.js';

interface NamedFields {
  /** The fields of the spec that the edit names, as a tree. */
  named?: JsonObject;
  /** The edit is a PUT of a manifest. */
  isManifest: boolean;
}

export function namedFields(schema: Schema, edit: Edit, stored: KubeObject): NamedFields {
  const { proposed, replaced, fromFile, applied } = edit;
  if (fromFile || (replaced && leavesOutDefault(schema, objectAt(proposed, 'spec'), objectAt(stored, 'spec')))) {
    return { named: objectAt(proposed, 'spec'), isManifest: true };
  }
  const spec = edit.named?.['spec'];
  const patched = isObject(spec) ? spec : undefined;
  const manifest = applied ? undefined : newLastApplied(schema, proposed, stored);
  const named = manifest ? withNamesOf(manifest, objectAt(proposed, 'spec'), patched) : patched;
  return { named: isObject(named) ? named : undefined, isManifest: false };
}

/**
 * The spec in kubectl's last-applied copy, if this write changes that copy. Client-side apply leaves out of its patch
 * whatever equals the default that a read shows, so only the copy tells that the manifest names it.
 */
function newLastApplied(schema: Schema, proposed: KubeObject, stored: KubeObject): JsonObject | undefined {
  if (proposed.metadata.annotations?.[LAST_APPLIED] === stored.metadata.annotations?.[LAST_APPLIED]) return undefined;
  const copy = lastAppliedOf(proposed);
  if (!copy) return undefined;
  // `kubectl get -o yaml | kubectl replace -f -` also writes a new copy, with every default in it.
  const { uid, resourceVersion } = copy.metadata;
  const wasRead =
    (uid || resourceVersion) && !leavesOutDefault(schema, objectAt(copy, 'spec'), objectAt(stored, 'spec'));
  return wasRead ? undefined : objectAt(copy, 'spec');
}

/** Adds to `named` the fields of a manifest that the write leaves at the manifest's value. */
function withNamesOf(manifest: Json, proposed: Json | undefined, named: Json | undefined): Json | undefined {
  if (named !== undefined && !isObject(named)) return named;
  if (!isObject(manifest) || !isObject(proposed)) return jsonEqual(manifest, proposed) ? manifest : named;
  const names = copyObject(named ?? {});
  for (const [key, member] of entriesOf(manifest)) {
    setOwn(names, key, withNamesOf(member, getOwn(proposed, key), getOwn(named, key)));
  }
  return entriesOf(names).length > 0 ? names : named;
}
