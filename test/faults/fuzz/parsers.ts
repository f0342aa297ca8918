import { CelError, compileCel, toCel } from '../../../apis/cel/environment.js';
import { decodeJson } from '../../../apis/codec/json-codec.js';
import { decodeYaml } from '../../../apis/codec/yaml-codec.js';
import { parseDuration } from '../../../apis/meta/duration.js';
import { parseFieldSelector } from '../../../apis/meta/field-selector.js';
import { isObject } from '../../../apis/meta/json.js';
import { matchesLabels, parseLabelSelector } from '../../../apis/meta/label-selector.js';
import { Quantity } from '../../../apis/meta/quantity.js';
import { StatusError } from '../../../apis/meta/status.js';
import { applyJsonPatch, parseJsonPatch } from '../../../apis/patch/json-patch.js';
import { applyMergePatch, applyStrategicPatch } from '../../../apis/patch/merge-patch.js';
import { choose, LIST } from '../../../apiserver/endpoints/negotiation.js';
import { decodeToken } from '../../../registry/generic/cacher/continue-token.js';
import { decodeManagedFields, encodeManagedFields } from '../../../registry/generic/fieldmanager/managed-fields.js';
import { SPEC } from '../../apis/cel/expressions.js';

const TARGET = {
  a: { a: [1, { a: 2 }] },
  l: [[], 'x'],
  metadata: { finalizers: ['a'], ownerReferences: [{ uid: 'a' }] },
};
const BINDINGS = { object: toCel({ spec: decodeJson(SPEC).value }) };

const json = (text: string) => decodeJson(text).value;

function ownersOf(fieldsV1: any) {
  const owners = decodeManagedFields([{ operation: 'Apply', apiVersion: 'v1', fieldsType: 'FieldsV1', fieldsV1 }]);
  if (!owners.length) throw new Error('a malformed entry is dropped');
  return owners;
}

const isClientError = (error: any) => error instanceof StatusError && error.code >= 400 && error.code < 500;
/** Not a `TypeError`, nor the `RangeError` of a stack that has overflowed. */
const isPlainError = (error: any) => error.constructor === Error || isClientError(error);

/** Each parser with what is first done with its result, and the errors by which it may refuse a text. */
export const PARSERS = {
  'label selector': [(text) => matchesLabels(parseLabelSelector(text), { a: '1' }), isClientError],
  'field selector': [parseFieldSelector, isClientError],
  quantity: [(text) => Quantity.parse(text).toString(), isPlainError],
  duration: [parseDuration, isPlainError],
  'continue token': [(text) => decodeToken(Buffer.from(text).toString('base64url')), isClientError],
  Accept: [(text) => choose(text, LIST), () => false],
  JSON: [decodeJson, isClientError],
  YAML: [decodeYaml, isClientError],
  'JSON patch': [(text) => applyJsonPatch(TARGET, parseJsonPatch(json(text))), isClientError],
  'merge patch': [(text) => applyMergePatch(TARGET, json(text)), isClientError],
  'strategic merge patch': [
    (text) => [json(text)].filter(isObject).map((patch) => applyStrategicPatch(TARGET, patch)),
    isClientError,
  ],
  FieldsV1: [(text) => encodeManagedFields(ownersOf(json(text))), isPlainError],
  CEL: [(text) => compileCel(text, ['object']).evaluate(BINDINGS), (error) => error instanceof CelError],
} satisfies Record<string, [parse: (text: string) => unknown, isRefusal: (error: unknown) => boolean]>;

export type ParserName = keyof typeof PARSERS;
