import { expect } from 'chai';
import fc from 'fast-check';
import { compareDefinitions } from '../../../diagnostics/definitions/compare.js';
import { SchemaValidator } from '../../../openapi/validation/validate.js';
import { definition, ownDefinition } from '../../support/objects.js';
import { expectFindings, integer, list, map, object, string, type Expected } from './findings.js';

const compare = (before, after) =>
  compareDefinitions(definition('Shop', object({ a: before })), definition('Shop', object({ a: after })));
const A = 'properties.a';

describe('a new version of a definition', () => {
  const keyed = (...keys) => ({ type: 'array', 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': keys });
  const CASES: [before: object, after: object, ...expected: Expected[]][] = [
    [object({ b: string }), object({ b: { ...string, description: 'B' }, c: { ...integer, default: 1 } })],
    [integer, { type: 'number' }],
    [string, { 'x-kubernetes-int-or-string': true, anyOf: [integer, string] }],
    [
      { ...string, enum: ['a'], maxLength: 1 },
      { ...string, enum: ['a', 'b'], maxLength: 2, minLength: 0 },
    ],
    [object({ b: string }), map(string)],
    [object({}), { ...object({ b: { ...string, default: '' } }), required: ['b'] }],
    [keyed('a'), keyed('a', 'b')],
    [object({ b: string, c: string }), object({ c: string }), [`error ${A}.properties`, /^spec.a.b is removed/]],
    [object({ size: string }), object({ sizes: string }), [`error ${A}.properties.sizes`, /if it is now "sizes"/]],
    [
      list(map(string)),
      list(map(integer)),
      [`error ${A}.items.additionalProperties.type`, /^spec.a\[\*\]\[\*\] was a string and is now an integer/],
    ],
    [object({ b: string }), string, [`error ${A}.type`, /was an object/]],
    [map(string), object({ b: string }), [`error ${A}`, /no longer a map/]],
    [{ enum: ['a', 'b', 1] }, { enum: ['a', 'c'] }, [`error ${A}.enum`, /no longer takes "b", 1/]],
    [string, { ...string, enum: ['a'] }, [`error ${A}.enum`, /takes only "a"/]],
    [object({ b: string }), { ...object({ b: string }), required: ['b'] }, [`error ${A}.required[0]`, /now required/]],
    [
      { minimum: 1 },
      { minimum: 2, maximum: 5 },
      [`error ${A}.minimum`, /from 1 to 2/],
      [`error ${A}.maximum`, /from none to 5/],
    ],
    [{ minimum: 1 }, { exclusiveMinimum: 1 }, [`error ${A}`, /to 1 \(exclusive\)/]],
    [
      string,
      { ...string, pattern: 'a', format: 'uri' },
      [`error ${A}.pattern`, /must now match/],
      [`error ${A}.format`, /uri/],
    ],
    [{ pattern: 'a' }, { pattern: 'b' }, [`warning ${A}.pattern`, /another pattern/]],
    [keyed('a', 'b'), keyed('a'), [`error ${A}.x-kubernetes-list-type`, /items with the same a,/]],
    [{}, { additionalProperties: false }, [`error ${A}.additionalProperties`, /undeclared keys/]],
    [{}, { 'x-kubernetes-validations': [{ rule: 'true' }] }, [`warning ${A}.x-kubernetes-validations[0]`, /new rule/]],
    [
      { default: 1 },
      { default: 2 },
      [`warning ${A}.default`, /from 1 to 2, which moves every application that has not pinned it/],
    ],
    [{}, { default: 'a' }, [`warning ${A}.default`, /from none to "a"/]],
    [{ default: false }, {}, [`warning ${A}`, /from false to none/]],
  ];
  for (const [before, after, ...expected] of CASES) {
    it(`${expected.length ? 'may not' : 'may'} go from ${JSON.stringify(before)} to ${JSON.stringify(after)}`, () =>
      expectFindings(compare(before, after), expected));
  }

  it('may not change its names', () => {
    const before = definition('Shop', '', { 'apps.cozystack.io/short-names': 'sh' });
    expectFindings(compareDefinitions(before, definition('Store')), [
      ['error spec.application.kind', /from "Shop" to "Store"/],
      ['error spec.application.plural', /RBAC/],
      ['error spec.release.prefix', /second release/],
      ['warning spec.application.singular', /kubectl/],
      ['warning metadata.annotations.apps.cozystack.io/short-names', /sh is removed/],
    ]);
  });

  it('breaks nothing if it is the same, and is not compared with a schema that cannot be read', () => {
    const postgres = ownDefinition('postgres');
    expectFindings(compareDefinitions(postgres, structuredClone(postgres)), []);
    expectFindings(compareDefinitions(definition('Shop', object({ a: string })), definition('Shop', '{')), []);
  });

  it('reports a tighter rule for names, and entries of annotations that have gone', () => {
    const shop = (maxLength: number, from: string, more = {}) =>
      definition(
        'Shop',
        { ...object({ a: string }), 'x-cozystack-name': { maxLength } },
        { 'apps.cozystack.io/create-defaults': JSON.stringify([{ path: 'a', from }]), ...more },
      );
    const before = shop(12, '_cluster.a', {
      'apps.cozystack.io/references': '[{"path": "a", "kind": "Postgres"}]',
      'apps.cozystack.io/selectable-fields': '[{"jsonPath": ".spec.a"}]',
    });
    const said = compareDefinitions(before, shop(6, '_cluster.b')).map(
      ({ severity, message }) => `${severity} ${message}`,
    );
    expect(said).to.have.length(4);
    expect(said[0]).to.match(/^warning .*references: the entry for "a" .* can be deleted$/);
    expect(said[1]).to.match(/^warning .*create-defaults: the entry for "a" is changed/);
    expect(said[2]).to.match(/^error .*selectable-fields: the entry for ".spec.a"/);
    expect(said[3]).to.match(/^error metadata.name changes its maxLength from 12 to 6/);
    expect(compareDefinitions(shop(6, '_cluster.a'), before)).to.deep.equal([]);
  });

  it('has an error if it refuses a value that the previous one took', () => {
    const small = fc.integer({ min: 1, max: 4 });
    const keywords = {
      type: fc.constantFrom('integer', 'number', 'string'),
      enum: fc.subarray<unknown>([1, 2, 2.5, 'a', 'abc'], { minLength: 1 }),
      minimum: small,
      maximum: small,
      exclusiveMaximum: fc.boolean(),
      multipleOf: small,
      maxLength: small,
    };
    const schema = fc.record(keywords, { requiredKeys: [] });
    const change = fc.oneof(...Object.entries(keywords).map(([key, value]) => value.map((one) => ({ [key]: one }))));
    const taken = (node) => {
      const validator = new SchemaValidator(node, 'a');
      return [0, 1, 2, 2.5, 3, 4, 5, 'a', 'abc'].filter((value) => validator.validate(value).length === 0);
    };
    const property = fc.property(schema, change, (before, changed) => {
      const after = { ...before, ...changed };
      if (compare(before, after).length === 0) expect(taken(after)).to.include.members(taken(before));
    });
    fc.assert(property, { seed: 1, numRuns: 150 });
  });
});
