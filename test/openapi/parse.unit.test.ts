import { expect } from 'chai';
import { stringify } from '../../apis/meta/json.js';
import { parseSchema } from '../../openapi/parse.js';
import { parseNameRule } from '../../registry/apps/definitions/name-rule.js';

const parse = (schema) => parseSchema(JSON.stringify(schema));
const property = (node, rest = {}) => parse({ properties: { a: node }, ...rest }).properties.a;

describe('parseSchema', () => {
  it('reads a blank schema as a free-form object', () => {
    expect(parseSchema(' \n')).to.eql({ type: 'object', 'x-kubernetes-preserve-unknown-fields': true });
  });

  it('keeps extensions, 64-bit integers and properties named like built-ins', () => {
    const text = '{"properties":{"__proto__":{"default":9007199254740993,"x-cozystack-options":{"source":"gpu"}}}}';
    expect(stringify(parseSchema(text))).to.equal(text);
  });

  for (const [node, expected] of [
    [true, {}],
    [false, { not: {} }],
    [{ type: ['string', 'null'] }, { type: 'string', nullable: true }],
    [{ type: ['string', 'integer'] }, { anyOf: [{ type: 'string' }, { type: 'integer' }] }],
    [{ const: 1 }, { enum: [1] }],
    [{ exclusiveMinimum: 0 }, { exclusiveMinimum: true, minimum: 0 }],
    [{ exclusiveMaximum: 9, maximum: 5 }, { maximum: 5 }],
    [{ items: [{ type: 'string' }] }, { prefixItems: [{ type: 'string' }] }],
    [{ default: null, enum: [], anyOf: [], type: '' }, {}],
  ]) {
    it(`reads ${JSON.stringify(node)} as ${JSON.stringify(expected)}`, () => expect(property(node)).to.eql(expected));
  }

  it('expands local references, under the keywords beside them', () => {
    const $defs = { 'a/b c': { $ref: '#/$defs/size' }, size: { type: 'integer', default: 1 } };
    expect(property({ $ref: '#/$defs/a~1b%20c', default: 2 }, { $defs })).to.eql({ type: 'integer', default: 2 });
  });

  for (const [text, reason] of [
    ['{not json', /not valid JSON/],
    ['[]', /not a JSON object/],
    ['{"type":"string"}', /type must be object/],
    ['{"properties":[]}', /properties must be a map of schemas/],
    ['{"properties":{"a":3}}', /properties\.a must be a schema/],
    ['{"properties":{"a":{"type":"text"}}}', /properties\.a\.type must be one of/],
    ['{"properties":{"a":{"minimum":"1"}}}', /minimum must be a number/],
    ['{"properties":{"a":{"required":true}}}', /required must be a list of strings/],
    ['{"properties":{"a":{"pattern":"(?=x)"}}}', /pattern is rejected by RE2/],
    ['{"patternProperties":{"(":{}}}', /patternProperties is rejected by RE2/],
    ['{"properties":{"a":{"x-kubernetes-list-type":"map"}}}', /must name the keys/],
    ['{"x-kubernetes-validations":[{"message":"m"}]}', /must be a list of rules/],
    ['{"properties":{"a":{"$ref":"#/definitions/constructor"}},"definitions":{}}', /does not exist/],
    ['{"properties":{"a":{"$ref":"other.json"}}}', /must point into this schema/],
    ['{"properties":{"a":{"$ref":"#"}}}', /makes a cycle/],
    [`${'{"not":'.repeat(100)}{}${'}'.repeat(100)}`, /nested more than/],
  ] as const) {
    it(`refuses ${text.slice(0, 70)}`, () => expect(() => parseSchema(text)).to.throw(reason));
  }

  it('refuses references that multiply without bound', () => {
    const level = (n) => ({ allOf: Array(10).fill({ $ref: `#/$defs/${n + 1}` }) });
    const $defs = { ...Array.from({ length: 9 }, (_, n) => level(n)), 9: {} };
    expect(() => property({ $ref: '#/$defs/0' }, { $defs })).to.throw(/more than 50000 nodes/);
  });
});

describe('parseNameRule', () => {
  const rule = (declared) => parseNameRule(parse({ 'x-cozystack-name': declared }));

  it('finds none where none is declared', () => expect(parseNameRule({})).to.equal(undefined));

  it('reads the limits and an unanchored pattern, and ignores annotations', () => {
    const limits = { minLength: 2, maxLength: 9, description: 'why' };
    const { pattern, ...rest } = rule({ ...limits, type: 'string', pattern: 'b+', title: 1, 'x-note': null });
    expect(rest).to.eql(limits);
    expect([pattern.source, pattern.test('abc'), pattern.test('ac')]).to.eql(['b+', true, false]);
  });

  for (const [declared, reason] of [
    [null, /must be an object/],
    [{ enum: ['a'] }, /unsupported keyword "enum"/],
    [{ type: 'integer' }, /type must be string/],
    [{ maxLength: null }, /maxLength must be/],
    [{ maxLength: 0 }, /maxLength must be/],
    [{ maxLength: 1.5 }, /maxLength must be/],
    [{ minLength: -1 }, /minLength must be/],
    [{ minLength: 5, maxLength: 4 }, /minLength 5 is above/],
    [{ pattern: '(a)\\1' }, /rejected by RE2/],
  ] as const) {
    it(`refuses ${JSON.stringify(declared)}`, () => expect(() => rule(declared)).to.throw(reason));
  }
});
