import type { Json, JsonObject } from './json.js';

/** `Gt` and `Lt` compare integers; `=` and `!=` are `In` and `NotIn` with one value. */
export interface LabelRequirement {
  key: string;
  operator: 'In' | 'NotIn' | 'Exists' | 'DoesNotExist' | 'Gt' | 'Lt';
  values: string[];
}

export interface FieldRequirement {
  key: string;
  operator: 'In' | 'NotIn';
  value: string;
}

export interface Selectors {
  labelSelector: readonly LabelRequirement[];
  /** On `metadata.name` and `metadata.namespace` alone. */
  fieldSelector: readonly FieldRequirement[];
}

export interface GetOptions {
  resourceVersion?: string;
}

/** A `resourceVersion` is digits or absent, never empty. */
export interface ListOptions extends Selectors {
  resourceVersion?: string;
  resourceVersionMatch?: 'Exact' | 'NotOlderThan';
  /** Above zero, or absent. */
  limit?: number;
  continue?: string;
  userAgent?: string;
}

export interface WatchOptions extends Selectors {
  resourceVersion?: string;
  allowWatchBookmarks: boolean;
  sendInitialEvents?: boolean;
  /** When the stream ends by itself. */
  timeoutMs: number;
}

export type FieldValidation = 'Ignore' | 'Warn' | 'Strict';

export interface WriteOptions {
  dryRun: boolean;
  fieldManager: string;
  fieldValidation: FieldValidation;
  /** The options before defaulting, which is how admission sees them. */
  stated: { fieldManager?: string; fieldValidation?: string };
  /** Apply only. */
  force?: boolean;
}

export interface DeleteOptions {
  dryRun: boolean;
  gracePeriodSeconds?: number;
  preconditions?: { uid?: string; resourceVersion?: string };
  propagationPolicy?: 'Orphan' | 'Background' | 'Foreground';
  orphanDependents?: boolean;
}

/** The options as Kubernetes spells them in a request or an AdmissionReview. */
export function deleteOptionsObject({ dryRun, ...rest }: DeleteOptions): JsonObject {
  return { apiVersion: 'meta.k8s.io/v1', kind: 'DeleteOptions', ...rest, dryRun: dryRun ? ['All'] : undefined };
}

/** A request body, with the paths of the keys that it gave twice (the last one counts). */
export interface DecodedBody {
  value: Json;
  duplicates: string[];
  /** The body is YAML with several documents, of which only the first was read. */
  hasMoreDocuments?: boolean;
}

export type PatchType = 'json' | 'merge' | 'strategic' | 'apply';

export interface Patch extends DecodedBody {
  type: PatchType;
}
