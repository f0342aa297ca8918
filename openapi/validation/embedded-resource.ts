import { field, invalidIf, type FieldError } from '../../apis/meta/field-errors.js';
import {
  canonicalJson,
  entriesOf,
  getOwn,
  isObject,
  jsonEqual,
  mapMembers,
  type Json,
  type JsonObject,
} from '../../apis/meta/json.js';
import { dns1035LabelProblem, dns1123LabelProblem, pathSegmentProblem } from '../../apis/meta/names.js';
import { decodeObjectMeta, validateObjectMeta } from '../../apis/meta/object-meta.js';
import { StatusError } from '../../apis/meta/status.js';
import type { ObjectMeta } from '../../apis/meta/types.js';

/**
 * Checks the `apiVersion`, `kind` and `metadata` of an `x-kubernetes-embedded-resource`, as a CRD does. Unlike a CRD, it
 * ratchets: a fault that `previous` has may stay.
 */
export function embeddedResourceErrors(
  resource: JsonObject,
  previous: JsonObject | undefined,
  path: string,
): FieldError[] {
  const errors = [
    ...typeMetaErrors('apiVersion', apiVersionProblem, resource, previous),
    ...typeMetaErrors('kind', kindProblem, resource, previous),
    ...metadataErrors(getOwn(resource, 'metadata') ?? null, getOwn(previous, 'metadata')),
  ];
  return errors.map((error) => ({ ...error, field: `${path}.${error.field}` }));
}

function typeMetaErrors(
  key: string,
  problemOf: (text: string) => string | undefined,
  resource: JsonObject,
  previous: JsonObject | undefined,
): FieldError[] {
  // Helm drops a null, so the chart would see no such field.
  const value = getOwn(resource, key) ?? null;
  if (previous && jsonEqual(value, getOwn(previous, key) ?? null)) return [];
  if (value === null) return [field.required(key)];
  if (typeof value !== 'string') return [field.invalid(key, value, 'must be a string')];
  return invalidIf(key, value, value === '' ? 'must not be empty' : problemOf(value));
}

function apiVersionProblem(text: string): string | undefined {
  const hasSeveralSlashes = text.indexOf('/') !== text.lastIndexOf('/');
  return hasSeveralSlashes ? 'must be a version, or a group and a version such as apps/v1' : undefined;
}

function kindProblem(text: string): string | undefined {
  const problem = dns1035LabelProblem(text.toLowerCase());
  return problem && `may have mixed case, but should otherwise match: ${problem}`;
}

function metadataErrors(metadata: Json, previous: Json | undefined): FieldError[] {
  if (metadata === null || jsonEqual(metadata, previous)) return [];
  if (!isObject(metadata)) return [field.invalid('metadata', metadata, 'must be an object')];
  return entriesOf(metadata).flatMap(([key, value]) => {
    const before = isObject(previous) ? getOwn(previous, key) : undefined;
    if (jsonEqual(value, before)) return [];
    const wasInvalid = before !== undefined && metadataFieldErrors(key, before).length > 0;
    return metadataFieldErrors(key, wasInvalid ? newEntries(value, before) : value);
  });
}

/** The part of a map or a list that `before` lacks. Any other value is new as a whole. */
function newEntries(value: Json, before: Json): Json {
  if (isObject(value) && isObject(before)) {
    return mapMembers(value, (member, key) => (jsonEqual(member, getOwn(before, key)) ? undefined : member));
  }
  if (!Array.isArray(value) || !Array.isArray(before)) return value;
  const old = new Set(before.map(canonicalJson));
  return value.filter((item) => !old.has(canonicalJson(item)));
}

function metadataFieldErrors(key: string, value: Json): FieldError[] {
  try {
    const { metadata } = decodeObjectMeta({ [key]: value });
    return [...identityErrors(metadata), ...validateObjectMeta(metadata), ...managedFieldsErrors(metadata)];
  } catch (error) {
    if (!(error instanceof StatusError)) throw error;
    return [field.invalid(`metadata.${key}`, value, error.message)];
  }
}

/** The resource's kind is not known here, so its name need only fit in a URL, and may be left out. */
function identityErrors({ name = '', generateName = '', namespace, generation = 0 }: ObjectMeta): FieldError[] {
  return [
    ...invalidIf('metadata.name', name, pathSegmentProblem(name)),
    ...invalidIf('metadata.generateName', generateName, pathSegmentProblem(`${generateName}x`)),
    ...invalidIf('metadata.namespace', namespace, namespace && dns1123LabelProblem(namespace)),
    ...invalidIf('metadata.generation', generation, generation < 0 && 'must be greater than or equal to 0'),
  ];
}

function managedFieldsErrors({ managedFields = [] }: ObjectMeta): FieldError[] {
  return managedFields.flatMap(({ operation = '', fieldsType }, index) => {
    const path = `metadata.managedFields[${index}]`;
    const isKnown = operation === 'Apply' || operation === 'Update';
    return [
      ...invalidIf(`${path}.operation`, operation, !isKnown && 'must be `Apply` or `Update`'),
      ...invalidIf(`${path}.fieldsType`, fieldsType, !!fieldsType && fieldsType !== 'FieldsV1' && 'must be `FieldsV1`'),
    ];
  });
}
