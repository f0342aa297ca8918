import { validateAnnotationSize } from './annotation-size.js';
import { field, memberPath, type FieldError } from './field-errors.js';
import { entriesOf, getOwn, isNumber, isObject, numericValue, setOwn, type Json, type JsonObject } from './json.js';
import { labelValueProblem, qualifiedNameProblem } from './names.js';
import { badRequest, type StatusError } from './status.js';
import { timestamp, type ObjectMeta, type OwnerReference, type StringMap } from './types.js';

/** Keeps the response small, however many errors a body has. */
const MAX_REPORTED = 100;
const RFC_3339 = /^(\d{4}-\d\d-\d\d)T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)$/;

/** Checks the type of a value, and adds the paths of fields that it does not know to `unknown`. */
type Decoder = (value: Json, path: string, unknown: string[]) => Json;

// A null in a map or a list becomes the zero value of its type, as it does in Go.
const string: Decoder = (value, path) => {
  if (value !== null && typeof value !== 'string') throw wrongType(path, 'a string', value);
  return value ?? '';
};

const boolean: Decoder = (value, path) => {
  if (typeof value !== 'boolean') throw wrongType(path, 'a boolean', value);
  return value;
};

const integer: Decoder = (value, path) => {
  const number = isNumber(value) ? numericValue(value) : NaN;
  if (!Number.isSafeInteger(number)) throw wrongType(path, 'an integer', value);
  return Number(number);
};

const time: Decoder = (value, path) => {
  const [text = '', day = ''] = (typeof value === 'string' && RFC_3339.exec(value)) || [];
  const date = new Date(text);
  // Date reads 31 February as a day in March.
  if (Number.isNaN(date.getTime()) || !timestamp(new Date(day)).startsWith(day)) {
    throw badRequest(`${path} must be a time such as 2026-01-31T12:00:00Z`);
  }
  return timestamp(date);
};

function requireObject(value: Json, path: string): JsonObject {
  if (value !== null && !isObject(value)) throw wrongType(path, 'an object', value);
  return value ?? {};
}

const stringMap: Decoder = (value, path, unknown) => {
  const map: JsonObject = {};
  for (const [key, member] of entriesOf(requireObject(value, path))) {
    setOwn(map, key, typeof member === 'string' ? member : string(member, `${path}[${key.slice(0, 320)}]`, unknown));
  }
  return map;
};

function listOf(item: Decoder): Decoder {
  return (value, path, unknown) => {
    if (!Array.isArray(value)) throw wrongType(path, 'an array', value);
    return value.map((member, index) => item(member, `${path}[${index}]`, unknown));
  };
}

function struct(fields: Record<string, Decoder>, zero: JsonObject = {}): Decoder {
  return (value, path, unknown) => {
    const decoded = { ...zero };
    for (const [key, member] of entriesOf(requireObject(value, path))) {
      const decode = getOwn(fields, key);
      if (decode && member !== null) decoded[key] = decode(member, `${path}.${key}`, unknown);
      if (!decode && unknown.length < MAX_REPORTED) unknown.push(memberPath(path, key));
    }
    return decoded;
  };
}

const ownerReference = struct(
  { apiVersion: string, kind: string, name: string, uid: string, controller: boolean, blockOwnerDeletion: boolean },
  { apiVersion: '', kind: '', name: '', uid: '' },
);

const objectMeta = struct({
  name: string,
  generateName: string,
  namespace: string,
  selfLink: string,
  uid: string,
  resourceVersion: string,
  generation: integer,
  creationTimestamp: time,
  deletionTimestamp: time,
  deletionGracePeriodSeconds: integer,
  labels: stringMap,
  annotations: stringMap,
  ownerReferences: listOf(ownerReference),
  finalizers: listOf(string),
  managedFields: listOf(requireObject),
});

/**
 * Coerces a caller's `metadata`: a wrong type is a 400; nulls, empty strings and `selfLink` are dropped; unknown fields
 * are dropped and reported. An empty map or list stays, since emptying a field differs from leaving it out.
 */
export function decodeObjectMeta(value: Json | undefined): { metadata: ObjectMeta; unknown: string[] } {
  const unknown: string[] = [];
  const fields = entriesOf(objectMeta(value ?? null, 'metadata', unknown) as JsonObject);
  const metadata = Object.fromEntries(fields.filter(([key, member]) => member !== '' && key !== 'selfLink'));
  return { metadata, unknown };
}

function wrongType(path: string, expected: string, value: Json): StatusError {
  const actual = Array.isArray(value) ? 'array' : isNumber(value) ? 'number' : typeof value;
  return badRequest(`cannot unmarshal ${actual} into ${path}, which must be ${expected}`);
}

/**
 * Kubernetes' rules for labels, annotations, ownerReferences and finalizers. Rules for the name differ by resource. A
 * key that `previous` has is not validated again: another server may have stored one that is valid only with a prefix.
 */
export function validateObjectMeta(metadata: ObjectMeta, previous?: ObjectMeta): FieldError[] {
  const errors: FieldError[] = [];
  for (const found of [
    labelErrors(metadata.labels ?? {}, previous?.labels),
    annotationErrors(metadata.annotations ?? {}, previous?.annotations),
    ownerErrors(metadata.ownerReferences ?? []),
    finalizerErrors(metadata.finalizers ?? [], previous),
  ]) {
    for (const error of found) if (errors.push(error) === MAX_REPORTED) return errors;
  }
  return errors;
}

function* labelErrors(labels: StringMap, previous: StringMap | undefined): Iterable<FieldError> {
  for (const [key, value] of Object.entries(labels)) {
    const keyProblem = getOwn(previous, key) === undefined && qualifiedNameProblem(key);
    if (keyProblem) yield field.invalid('metadata.labels', key, keyProblem);
    const valueProblem = labelValueProblem(value);
    if (valueProblem) yield field.invalid('metadata.labels', value, valueProblem);
  }
}

function* annotationErrors(annotations: StringMap, previous: StringMap | undefined): Iterable<FieldError> {
  const path = 'metadata.annotations';
  for (const key of Object.keys(annotations)) {
    // An annotation's prefix may have capital letters, unlike a label's.
    const problem = getOwn(previous, key) === undefined && qualifiedNameProblem(key.toLowerCase());
    if (problem) yield field.invalid(path, key, problem);
  }
  yield* validateAnnotationSize(annotations);
}

function* ownerErrors(owners: OwnerReference[]): Iterable<FieldError> {
  const path = 'metadata.ownerReferences';
  for (const owner of owners) {
    const [, group = '', version] = /^(?:([^/]*)\/)?([^/]*)$/.exec(owner.apiVersion) ?? [];
    if (!version) yield field.invalid(`${path}.apiVersion`, owner.apiVersion, 'version must not be empty');
    for (const name of ['kind', 'name', 'uid'] as const) {
      if (!owner[name]) yield field.invalid(`${path}.${name}`, '', `${name} must not be empty`);
    }
    if (group === '' && version === 'v1' && owner.kind === 'Event') {
      yield field.invalid(path, owner, '/v1, Kind=Event is disallowed from being an owner');
    }
  }
  const [first, second] = owners.filter(({ controller }) => controller).map(({ kind, name }) => `${kind}/${name}`);
  if (second) {
    const found = `Found "true" in references for ${first} and ${second}`;
    yield field.invalid(path, owners, `Only one reference can have Controller set to true. ${found}`);
  }
}

function* finalizerErrors(finalizers: string[], previous: ObjectMeta | undefined): Iterable<FieldError> {
  const path = 'metadata.finalizers';
  for (const finalizer of finalizers) {
    const problem = qualifiedNameProblem(finalizer);
    if (problem) yield field.invalid(path, finalizer, problem);
  }
  if (finalizers.includes('orphan') && finalizers.includes('foregroundDeletion')) {
    yield field.invalid(path, finalizers, 'finalizer orphan and foregroundDeletion cannot be both set');
  }
  if (!previous?.deletionTimestamp) return;
  const held = new Set(previous.finalizers);
  const added = finalizers.filter((finalizer) => !held.has(finalizer)).slice(0, MAX_REPORTED);
  if (added.length > 0) {
    const found = `found new finalizers ${JSON.stringify(added)}`;
    yield field.forbidden(path, `no new finalizers can be added if the object is being deleted, ${found}`);
  }
}
