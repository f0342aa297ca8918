import fc from 'fast-check';
import { numberFrom } from '../../../apis/meta/json.js';
import { KEYWORDS, SCHEMA_TYPES } from '../../../openapi/keywords.js';

const text = fc.constantFrom(
  'a',
  '',
  '$ref',
  '__proto__',
  '<<',
  '\u007f',
  '\u0085',
  '\ud800',
  '\uffff',
  '<'.repeat(1100),
);
const number = fc.constantFrom(0, -1, 1.5, 3, 1e300, ...['1.0', '1e999', '9'.repeat(30)].map(numberFrom));
const word = fc.constantFrom(...SCHEMA_TYPES, 'null', 'map', 'set', 'atomic', 'granular', '#/definitions/missing');
const objectOf = (key, member, maxLength) => fc.array(fc.tuple(key, member), { maxLength }).map(Object.fromEntries);
const scalar = fc.oneof(text, number, word, fc.constantFrom(null, true, false));
const data = fc.oneof(scalar, fc.array(scalar, { maxLength: 2 }), objectOf(text, scalar, 2));

const plainKeyword = fc.constantFrom(
  ...KEYWORDS.keys(),
  ...['$ref', '$schema', 'id', 'default', 'example', 'const', 'discriminator', 'externalDocs', 'x-cozystack-options'],
  ...['x-kubernetes-group-version-kind', 'x-kubernetes-unions', 'x-kubernetes-patch-strategy'],
);
const nestingKeyword = fc.constantFrom('items', 'additionalProperties', 'not', 'allOf', 'anyOf', 'oneOf', 'properties');

function node(depth): fc.Arbitrary<any> {
  const typed = fc.record({ type: fc.constantFrom('object', 'array', 'string') }, { requiredKeys: [] });
  const parts: fc.Arbitrary<any>[] = [typed, objectOf(plainKeyword, data, 6)];
  if (depth > 0) {
    const inner = node(depth - 1);
    const shapes = fc.oneof(inner, fc.array(inner, { maxLength: 2 }), objectOf(text, inner, 3), data);
    parts.push(fc.record({ properties: objectOf(text, inner, 3) }), objectOf(nestingKeyword, shapes, 3));
  }
  return fc.tuple(...parts).map((all) => Object.assign({}, ...all));
}

/** Something like a schema, with every keyword in every wrong form. */
export const junkSchema = node(2);
