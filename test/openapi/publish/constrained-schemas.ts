/** Random schemas with constraints, and specs that lie close to both sides of them. */
import fc from 'fast-check';

const key = fc.constantFrom('a', 'b', 'c');
const keys = fc.uniqueArray(key, { maxLength: 2 });
const small = fc.nat(2);
const number = fc.constantFrom(0, 1, 2, 3, 0.3);
const text = fc.constantFrom('x', 'X', 'xy', '', '\r', '1h', '/path');
const scalar = fc.oneof(number, text, fc.constantFrom(null, true));
const membersOf = (member) => fc.dictionary(key, member, { maxKeys: 3, noNullPrototype: true });

/** An object that has each of the keywords about one time in three. */
function some(keywords: Record<string, fc.Arbitrary<unknown>>) {
  const sometimes = (one) => fc.oneof({ weight: 2, arbitrary: fc.constant(undefined) }, one);
  return fc.record(Object.fromEntries(Object.entries(keywords).map(([name, one]) => [name, sometimes(one)])));
}

const merged = (...parts) => fc.tuple(...parts).map((all) => JSON.parse(JSON.stringify(Object.assign({}, ...all))));
const typed = (type, ...parts) => merged(fc.constant({ type }), ...parts);

const exactLeaf = fc.oneof(
  typed('string', some({ minLength: small, maxLength: small, pattern: fc.constantFrom('^x', '^.$') })),
  typed('integer', some({ minimum: small, exclusiveMinimum: fc.boolean(), multipleOf: fc.constant(2) })),
  typed('number', some({ exclusiveMaximum: number, enum: fc.array(number, { maxLength: 3 }) })),
  fc.constantFrom(
    { type: 'string', enum: ['x', 'xy'], default: 'x' },
    { type: 'integer', default: 1, nullable: true },
    { type: ['boolean', 'string', 'null'] },
    { 'x-kubernetes-int-or-string': true, anyOf: [{ type: 'integer' }, { type: 'string' }], default: 1 },
    { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
  ),
);

function exactObject(inner) {
  const others = fc.oneof(fc.boolean(), inner);
  return typed(
    'object',
    fc.record({ properties: membersOf(inner) }),
    some({ required: keys, additionalProperties: others }),
  );
}

function exactNode(depth) {
  if (depth === 0) return exactLeaf;
  const inner = exactNode(depth - 1);
  const list = typed('array', fc.record({ items: inner }), some({ minItems: small, maxItems: small }));
  return fc.oneof(exactLeaf, exactObject(inner), list);
}

/** Uses only what JSON Schema can say exactly. */
export const exactSchema = exactObject(exactNode(2));

const looseLeaf = fc.oneof(
  exactLeaf,
  typed(
    'string',
    some({ format: fc.constantFrom('duration', 'uri'), pattern: fc.constantFrom('(?i)x', '\\pL', '\\S') }),
  ),
  typed('number', some({ multipleOf: fc.constant(0.1) })),
);

const condition = some({ required: keys, minProperties: small });
const branch = merged(
  condition,
  some({ properties: membersOf(fc.oneof(looseLeaf, condition)), additionalProperties: condition }),
);
const branches = fc.array(branch, { minLength: 1, maxLength: 2 });

function looseObject(inner) {
  const rarer = fc.oneof(
    fc.constant({}),
    some({ allOf: branches, anyOf: branches, oneOf: branches }),
    some({ not: branch, if: branch, then: branch, else: branch }),
    some({ minProperties: small, maxProperties: small, enum: fc.constant([{ a: 1 }, { a: 'x' }, {}]) }),
    fc.record({ patternProperties: fc.dictionary(fc.constantFrom('^[ad]', '(?i)D'), fc.oneof(inner, condition)) }),
  );
  return merged(exactObject(inner), rarer);
}

function looseNode(depth) {
  if (depth === 0) return looseLeaf;
  const inner = looseNode(depth - 1);
  const set = some({ uniqueItems: fc.boolean(), 'x-kubernetes-list-type': fc.constant('set') });
  const list = typed('array', fc.record({ items: inner }), set, some({ prefixItems: fc.tuple(looseLeaf) }));
  const bare = fc.oneof(looseLeaf, looseObject(inner), list);
  return bare.chain((schema) => merged(fc.constant(schema), some({ default: valueFor(schema) })));
}

/** Also has branches, formats, patterns that only Go reads, and defaults at every level. */
export const looseSchema = looseObject(looseNode(2));

function valueFor(schema): fc.Arbitrary<any> {
  return fc.oneof({ weight: 8, arbitrary: shapedLike(schema) }, fc.constant(null), scalar);
}

function shapedLike(schema): fc.Arbitrary<any> {
  if (schema.type === 'array') return fc.array(valueFor(schema.items), { maxLength: 3 });
  if (schema.type === 'object') return specFor(schema);
  return schema.type === 'string' ? text : number;
}

/** An object with some of the schema's keys, and at times one that it does not declare. */
export function specFor({ properties = {}, additionalProperties: others }): fc.Arbitrary<any> {
  const declared = Object.entries(properties).map(([name, member]) => [name, valueFor(member)]);
  const extra = typeof others === 'object' ? valueFor(others) : scalar;
  const undeclared = fc.dictionary(fc.constantFrom('a', 'd'), extra, { maxKeys: 1 });
  return merged(undeclared, fc.record(Object.fromEntries(declared), { requiredKeys: [] }));
}
