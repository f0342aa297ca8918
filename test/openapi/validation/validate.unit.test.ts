import { expect } from 'chai';
import fc from 'fast-check';
import { decodeJson } from '../../../apis/codec/json-codec.js';
import { describeFieldError } from '../../../apis/meta/field-errors.js';
import { numberFrom, stringify } from '../../../apis/meta/json.js';
import { applyDefaults } from '../../../openapi/defaulting/defaults.js';
import { parseSchema } from '../../../openapi/parse.js';
import { SchemaValidator } from '../../../openapi/validation/validate.js';
import { anySchema, dice, mix, scenario, SEEDED } from '../generators.js';

/** Validates a value at `spec.v`, after defaulting. */
function causes(node, value, previous?) {
  const schema = parseSchema(stringify({ properties: { v: node } }));
  const read = (v) => applyDefaults(schema, { v });
  return new SchemaValidator(schema, 'spec').validate(read(value), previous === undefined ? previous : read(previous));
}

/** The bad fields, relative to the value. */
const fields = (node, value, previous?) =>
  causes(node, value, previous).map(({ field }) => field.slice('spec.'.length));
const json = (text) => decodeJson(text).value;

const integer = { type: 'integer' };
const disk = { type: 'object', required: ['name', 'size'], properties: { name: { type: 'string' }, size: integer } };
const disks = { type: 'array', items: disk };
const backend = (type, key) => ({ required: [key], properties: { type: { enum: [type] }, [key]: integer } });
const backends = { oneOf: [backend('nfs', 'port'), backend('s3', 'parts')] };
const embedded = { type: 'object', 'x-kubernetes-embedded-resource': true };
const job = (metadata?) => ({ apiVersion: 'batch/v1', kind: 'Job', metadata });
const set = { type: 'array', items: {}, 'x-kubernetes-list-type': 'set' };

// What a CRD does too is in crd-comparison.test.ts.
describe('SchemaValidator', () => {
  const quantity = { anyOf: [integer, { type: 'string' }], pattern: '^\\d+Gi$', 'x-kubernetes-int-or-string': true };

  for (const [node, value, message] of [
    [quantity, true, 'Invalid value: "boolean": spec.v in body must be of type integer,string: "boolean"'],
    [quantity, 'big', `Invalid value: "big": spec.v in body should match '^\\d+Gi$'`],
    [{ type: 'string', enum: ['a'] }, 1, 'Invalid value: "integer": spec.v in body must be of type string: "integer"'],
    [
      { anyOf: [disks, { minProperties: 1 }] },
      {},
      'Invalid value: 0: spec.v in body should have at least 1 properties; ' +
        '"spec.v" must validate at least one schema (anyOf)',
    ],
    [{ oneOf: [{}, integer] }, 1, 'Invalid value: 1: "spec.v" must validate one and only one schema (oneOf)'],
    [{ not: integer }, 1, 'Invalid value: 1: "spec.v" must not validate the schema (not)'],
  ] as any) {
    it(`gives one cause: ${message}`, () => {
      expect(causes(node, value).map(describeFieldError)).to.eql([`spec.v: ${message}`]);
    });
  }

  const big = numberFrom('9007199254740993');
  const closed = { properties: { a: {} }, patternProperties: { '^x-': integer }, additionalProperties: false };
  const builtIns = json('{"required":["toString"],"properties":{"__proto__":{"type":"integer"}}}');

  for (const [what, node, value, expected] of [
    ['a closed object refuses other keys', closed, { a: 1, b: 1, c: null, 'x-a': 1, 'x-b': '' }, ['v.b', 'v.x-b']],
    ['a null is valid', disk, { name: null, size: null }, []],
    ['a null is valid in the place of an object', disk, null, []],
    ['a null item is valid', disks, [null, {}], ['v[1].name', 'v[1].size']],
    ['a null is valid inside a branch', { anyOf: [disk] }, { name: null, size: 1 }, []],
    ['patterns are told apart', { items: [{ pattern: '^a' }, { pattern: '^b' }] }, ['a', 'a'], ['v[1]']],
    ['a pattern does not backtrack', { pattern: '^(a+)+$' }, `${'a'.repeat(5000)}!`, ['v']],
    ['built-in names are keys', builtIns, json('{"__proto__":"x"}'), ['v.toString', 'v.__proto__']],
    [
      'built-in names are keys in a branch',
      { anyOf: [builtIns] },
      json('{"__proto__":"x","toString":1}'),
      ['v.__proto__'],
    ],
    [
      'built-in names are keys in an enum',
      { enum: [{ valueOf: 1, constructor: {} }] },
      { valueOf: 1, constructor: {} },
      [],
    ],
    ['an exact number is no object', { type: 'object' }, big, ['v']],
    ['an exact number is a number in a branch', { anyOf: [{ items: integer }] }, [numberFrom('1.0')], []],
    ['an int64 meets its exact bound', { minimum: big, maximum: big, enum: [big] }, big, []],
    ['an int64 misses its neighbour', { enum: [big] }, numberFrom('9007199254740992'), ['v']],
    ['an int64 is divided exactly', { multipleOf: 2 }, big, ['v']],
    ['a set ignores order and spelling', set, json('[{"a":1,"b":2},{"b":2.0,"a":1},"1",1]'), ['v[1]']],
    ['uniqueItems holds in a branch', { anyOf: [{ uniqueItems: true }] }, [[1], [1]], ['v[1]']],
    ['if and then hold', { if: { required: ['a'] }, then: { required: ['b'] } }, { a: 1 }, ['v.b']],
    ['if and else hold', { if: { required: ['a'] }, else: { required: ['b'] } }, {}, ['v.b']],
    ['empty base64 is valid, unlike in a CRD', { format: 'byte' }, '', []],
    ['a one-word hostname may have dashes, unlike in a CRD', { format: 'hostname' }, 'my-db', []],
    ['short names are checked', { items: { format: 'k8s-short-name' } }, ['a-b', 'a.b'], ['v[1]']],
    ['long names are checked', { items: { format: 'k8s-long-name' } }, ['a.b', 'A.b'], ['v[1]']],
    ['oneOf names the field of the branch that a field selects', backends, { type: 's3', port: 1 }, ['v.parts']],
    ['oneOf names the selector if the rest fits a branch', backends, { type: 's4', parts: 1 }, ['v.type']],
    ['anyOf names the field of the branch with the right type', { anyOf: [disks, disk] }, {}, ['v.name', 'v.size']],
    ['anyOf names the branch with the fewest errors', { anyOf: [disk, { required: ['id'] }] }, {}, ['v.id']],
    ['a null kind of an embedded resource is missing', embedded, { ...job(null), kind: null }, ['v.kind']],
    ['an embedded kind is a string', embedded, { apiVersion: 1, kind: {} }, ['v.apiVersion', 'v.kind']],
    ['embedded metadata is an object', embedded, job([]), ['v.metadata']],
    [
      'each field of embedded metadata has its type',
      embedded,
      job({ name: 1, labels: { a: true }, other: 1 }),
      ['v.metadata.name', 'v.metadata.labels'],
    ],
    [
      'a closed embedded resource has its three fields',
      { ...embedded, additionalProperties: false },
      { ...job({}), other: 1 },
      ['v.other'],
    ],
    ['allOf names the field', { allOf: [disk, disk] }, { name: 'a' }, ['v.size']],
  ] as any) {
    it(what, () => expect(fields(node, value)).to.eql(expected));
  }

  it('stops after a hundred causes, and says so', () => {
    const found = causes({ items: integer }, Array(50_000).fill('x'));
    expect(found).to.have.length(101);
    expect(found[100].message).to.contain('more errors');
  });

  it('finds the one duplicate in a long list', () => {
    const items = Array.from({ length: 50_000 }, (_, n) => ({ n }));
    expect(fields(set, [...items, { n: 7 }], items)).to.eql(['v[50000]']);
  });

  it('names the fields of one branch when, and only when, every branch of an anyOf fails', () => {
    const property = fc.property(scenario, anySchema, ({ schema, stored }, second) => {
      const fieldsOf = (node) => new SchemaValidator(node, 'spec').validate(stored).map(({ field }) => field);
      const ofBranches = [fieldsOf(schema), fieldsOf(second)];
      const named = fieldsOf({ anyOf: [schema, second] });
      if (ofBranches.some((found) => found.length === 0)) expect(named).to.eql([]);
      else expect(ofBranches).to.deep.include(named);
    });
    fc.assert(property, { ...SEEDED, numRuns: SEEDED.numRuns / 4 });
  });

  describe('on an update', () => {
    const bad = { name: 'a', size: 'big' };
    const good = { name: 'b', size: 1 };
    const badLabel = { 'a b': 'c' };
    const either = { properties: { a: {}, b: {}, c: {} }, oneOf: [{ required: ['a'] }, { required: ['b'] }] };

    for (const [what, node, previous, value, expected] of [
      ['passes a bad value that stays', disk, bad, { ...bad, name: 'c' }, []],
      ['judges a bad value that changes', disk, bad, { ...bad, size: 'huge' }, ['v.size']],
      ['passes a required field that was missing', disk, { name: 'a' }, { name: 'b' }, []],
      ['refuses to lose a required field', disk, good, { name: 'b' }, ['v.size']],
      ['judges an object that replaces a null', disk, null, { name: 'b' }, ['v.size']],
      ['passes a bad item that moved', disks, [bad], [good, bad], []],
      ['passes a bad field of an item that moved and changed', disks, [bad], [good, { ...bad, more: 1 }], []],
      ['judges a copy of a bad item', disks, [bad], [bad, bad], ['v[1].size']],
      ['judges a new item in the place of one that moved', disks, [{}], [{ name: 'b' }, {}], ['v[0].size']],
      ['passes a list that is too long and shrinks', { maxItems: 1 }, [1, 2, 3], [1, 4], []],
      ['refuses a list that is too long and grows', { maxItems: 1 }, [1, 2], [1, 2, 3], ['v']],
      ['passes old duplicates only', set, [1, 1], [2, 1, 1, 2, 1], ['v[3]', 'v[4]']],
      ['passes an old key in a closed object', closed, { b: 1 }, { a: 1, b: 1 }, []],
      ['passes a failed oneOf that the edit does not touch', either, { a: 1, b: 1 }, { a: 1, b: 1, c: 1 }, []],
      ['judges a oneOf that the edit touches', either, { a: 1 }, { a: 1, b: 1 }, ['v']],
      [
        'names an unchanged field that the new branch refuses',
        backends,
        { type: 'nfs', port: 1, parts: 'x' },
        { type: 's3', port: 1, parts: 'x' },
        ['v.parts'],
      ],
      ['passes an embedded resource that had no kind', embedded, { apiVersion: '' }, { apiVersion: '', a: 1 }, []],
      ['refuses to lose an embedded kind', embedded, job(), { apiVersion: 'batch/v1' }, ['v.kind']],
      ['passes an embedded resource that moved', { items: embedded }, [{}], [job(), {}], []],
      [
        'judges a new embedded resource',
        { additionalProperties: embedded },
        { a: {} },
        { a: {}, b: { kind: 'B' } },
        ['v[b].apiVersion'],
      ],
      [
        'passes old faults in embedded metadata',
        embedded,
        job({ name: 'a/b', labels: badLabel, annotations: { a: 1 }, finalizers: ['a b'] }),
        job({
          name: 'a/b',
          labels: { ...badLabel, b: 'c' },
          annotations: { a: 1, b: '' },
          finalizers: ['a.io/b', 'a b'],
        }),
        [],
      ],
      [
        'judges new faults beside them',
        embedded,
        job({ labels: badLabel, finalizers: ['a b'] }),
        job({ labels: { ...badLabel, b: 'c d' }, finalizers: ['a b', 'c d'] }),
        ['v.metadata.labels', 'v.metadata.finalizers'],
      ],
      [
        'judges a new finalizer together with the old ones',
        embedded,
        job({ finalizers: ['orphan'] }),
        job({ finalizers: ['orphan', 'foregroundDeletion'] }),
        ['v.metadata.finalizers'],
      ],
    ] as any) {
      it(what, () => expect(fields(node, value, previous)).to.eql(expected));
    }

    it('never finds more than a create would, and all of that if the old value was valid', () => {
      const property = fc.property(scenario, dice, ({ schema, stored, other }, rolls) => {
        const validator = new SchemaValidator(schema, 'spec');
        const previous = applyDefaults(schema, stored);
        const value = applyDefaults(schema, mix(stored, other, rolls));
        const [onCreate, onUpdate] = [validator.validate(value), validator.validate(value, previous)];
        expect(onCreate).to.include.deep.members(onUpdate);
        const nullFree = !/\bnull\b/.test(stringify([stored, schema]));
        if (nullFree && validator.validate(previous).length === 0) expect(onUpdate).to.eql(onCreate);
      });
      fc.assert(property, SEEDED);
    });
  });
});
