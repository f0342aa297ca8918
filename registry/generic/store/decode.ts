import { checkDepth } from '../../../apis/codec/json-codec.js';
import { field, show } from '../../../apis/meta/field-errors.js';
import { isObject, type Json } from '../../../apis/meta/json.js';
import { decodeObjectMeta } from '../../../apis/meta/object-meta.js';
import type { FieldValidation } from '../../../apis/meta/options.js';
import { shorten } from '../../../apis/meta/shorten.js';
import { badRequest, hasCode, invalid, MAX_NAME_BYTES, type StatusError } from '../../../apis/meta/status.js';
import { apiVersionOf, type KubeObject, type ResourceInfo } from '../../../apis/meta/types.js';
import { decodeTyped } from '../../../openapi/validation/decode-typed.js';
import type { RequestContext } from '../resource.js';
import type { WriteRules } from './strategy.js';

const MAX_REPORTED_FIELDS = 100;

/** The strategy of the resource, or as much of one as a subresource has. */
export interface BodyType {
  info: ResourceInfo;
  rules?: Pick<WriteRules, 'bodySchema'>;
}

/**
 * A caller's JSON as an object of this resource, without its `status`, which no caller may write.
 * `target` is what the URL names. `unknown` has the paths of pruned fields. A value of the wrong type is a 400, or
 * what `refuse` makes of it.
 */
export function decodeObject(
  { info, rules }: BodyType,
  value: Json,
  target: { namespace: string; name?: string },
  refuse: (message: string) => StatusError = badRequest,
): { object: KubeObject; unknown: string[] } {
  if (!isObject(value)) throw refuse(`the body must be a ${info.kind} object, not ${show(value)}`);
  checkDepth(value);
  const { apiVersion, kind, metadata: rawMetadata, ...fields } = value;
  const { metadata, unknown } = refusingWith(refuse, () => decodeObjectMeta(rawMetadata));

  const expected = apiVersionOf(info);
  if (isGiven(apiVersion) && apiVersion !== expected) {
    throw badRequest(
      `the API version in the data (${show(apiVersion)}) does not match the expected API version (${expected})`,
    );
  }
  if (isGiven(kind) && kind !== info.kind) {
    throw invalid(info, metadata.name ?? '', [field.invalid('kind', kind, `must be ${info.kind}`)]);
  }
  // As in Kubernetes, the namespace of a cluster-scoped object is dropped.
  if (info.namespaced && metadata.namespace && metadata.namespace !== target.namespace) {
    throw badRequest('the namespace of the provided object does not match the namespace sent on the request');
  }
  if (target.name !== undefined && metadata.name !== target.name) {
    throw badRequest(
      `the name of the object (${shorten(metadata.name ?? '', MAX_NAME_BYTES)}) does not match the name on the URL (${target.name})`,
    );
  }

  const schema = rules?.bodySchema ?? info.schema;
  if (schema.properties?.['status']) delete fields['status'];
  const typed = refusingWith(refuse, () => decodeTyped(schema, fields));
  return {
    object: {
      apiVersion: expected,
      kind: info.kind,
      metadata: { ...metadata, namespace: info.namespaced ? target.namespace : undefined },
      ...typed.value,
    },
    unknown: [...unknown, ...typed.unknown],
  };
}

function refusingWith<T>(refuse: (message: string) => StatusError, decode: () => T): T {
  try {
    return decode();
  } catch (error) {
    throw hasCode(error, 400) ? refuse(error.message) : error;
  }
}

function isGiven(value: Json | undefined): value is Json {
  return value !== undefined && value !== null && value !== '';
}

/** Warns of unknown and duplicate fields or, under `Strict`, throws what `refuse` makes of them. */
export function reportFields(
  context: RequestContext,
  mode: FieldValidation,
  { unknown, duplicates }: { unknown: string[]; duplicates: string[] },
  refuse: (message: string) => StatusError,
): void {
  const problems = [
    ...duplicates.map((path) => `duplicate field ${JSON.stringify(path)}`),
    ...unknown.slice(0, MAX_REPORTED_FIELDS).map((path) => `unknown field ${JSON.stringify(path)}`),
  ].slice(0, MAX_REPORTED_FIELDS);
  if (mode === 'Strict' && problems.length) throw refuse(`strict decoding error: ${problems.join(', ')}`);
  if (mode === 'Warn') for (const problem of problems) context.warn(problem);
}
