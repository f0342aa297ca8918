/** What Kubernetes does for the manager `kubectl`, so that users can move between client-side and server-side apply. */
import { decodeJson } from '../../../apis/codec/json-codec.js';
import { annotationBytes, MAX_ANNOTATION_BYTES } from '../../../apis/meta/annotation-size.js';
import { isObject, type Json } from '../../../apis/meta/json.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { goJson } from './go-json.js';
import { ownsPath } from './managed-fields.js';

export const KUBECTL = 'kubectl';
export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** The manifest of the last client-side apply, if the object has a usable copy. */
export function lastAppliedOf(live: KubeObject): KubeObject | undefined {
  const text = live.metadata.annotations?.[LAST_APPLIED];
  if (!text) return undefined;
  let manifest: Json;
  try {
    manifest = decodeJson(text).value;
  } catch {
    return undefined;
  }
  if (!isObject(manifest) || manifest.apiVersion !== live.apiVersion) return undefined;
  return { ...manifest, metadata: isObject(manifest.metadata) ? manifest.metadata : {} };
}

/** Whether the copy is that of a `kubectl create` or `kubectl replace`, which nobody is expected to repeat. */
export function wasSavedWithoutApply({ metadata: { managedFields = [] } }: KubeObject): boolean {
  return managedFields.some(
    (entry) =>
      (entry.manager === 'kubectl-create' || entry.manager === 'kubectl-replace') &&
      ownsPath(entry, ['metadata', 'annotations', LAST_APPLIED]),
  );
}

/** Updates the last-applied annotation if the object has one, or removes it if the new text would not fit. */
export function refreshLastApplied(object: KubeObject, config: KubeObject): KubeObject {
  const { [LAST_APPLIED]: copy, ...others } = object.metadata.annotations ?? {};
  if (!copy) return object;
  const { [LAST_APPLIED]: nested, ...applied } = config.metadata.annotations ?? {};
  const manifest = { ...config, metadata: { ...config.metadata, annotations: config.metadata.annotations && applied } };
  const refreshed = { ...others, [LAST_APPLIED]: `${goJson(manifest)}\n` };
  const annotations = annotationBytes(refreshed) <= MAX_ANNOTATION_BYTES ? refreshed : others;
  return { ...object, metadata: { ...object.metadata, annotations } };
}
