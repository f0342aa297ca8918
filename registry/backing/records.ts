import type { KubeObject } from '../../apis/meta/types.js';
import { LAST_APPLIED } from '../generic/fieldmanager/last-applied.js';
import type { RecordFormat } from '../generic/fieldmanager/record.js';

/** On a backing object, the annotations under this prefix are this server's own records. */
export const RECORD_PREFIX = 'apps.cozystack.io/';

/** The preset dictionary of format 1. Stored records cannot be opened without these very bytes: never edit them. */
const DICTIONARY = Buffer.from(
  '"f:finalizers":{".":{},"v:\\"f:ownerReferences":{".":{},"k:{\\"uid\\":\\"k:{\\"name\\":\\"f:name":{},' +
    '"f:enabled":{},"f:version":{},"f:external":{},"f:storageClass":{},"f:size":{},"f:replicas":{},' +
    '"f:resources":{},"f:resourcesPreset":{},"f:cpu":{},"f:memory":{},"f:app.kubernetes.io/managed-by":{},' +
    '"f:metadata":{"f:annotations":{".":{},"f:kubectl.kubernetes.io/last-applied-configuration":{}},' +
    '"f:labels":{".":{},"f:kubectl-client-side-apply","operation":"Apply","apiVersion":"core.cozystack.io/' +
    '{}}}},{"manager":"kubectl","operation":"Update","apiVersion":"apps.cozystack.io/v1alpha1","time":"20' +
    'Z","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:',
);

/** Stored format 1, which docs/reference/stored-format.md describes. */
export const RECORD_FORMAT: RecordFormat = {
  managedFieldsKey: `${RECORD_PREFIX}managed-fields`,
  lastAppliedKey: LAST_APPLIED,
  packedLastAppliedKey: `${RECORD_PREFIX}last-applied`,
  dryRunKey: `${RECORD_PREFIX}dry-run`,
  unreadableKey: `${RECORD_PREFIX}unreadable`,
  // Flux takes over `before-first-apply`, its own updates, and every manager whose name starts with `kubectl`.
  unrecordedManager: 'cozystack-api',
  dictionary: DICTIONARY,
};

export function isRecord(annotation: string): boolean {
  return annotation.startsWith(RECORD_PREFIX);
}

/** The JSON in an annotation. A damaged one reads as a missing one, so that the object still reads whole. */
export function readRecord(backing: KubeObject, key: string): unknown {
  const text = backing.metadata.annotations?.[key];
  if (text === undefined) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
