import { expect } from 'chai';
import fc from 'fast-check';
import { numberFrom, stringify } from '../../apis/meta/json.js';
import { applyDefaults } from '../../openapi/defaulting/defaults.js';
import { dropNulls } from '../../openapi/defaulting/nulls.js';
import { parseSchema } from '../../openapi/parse.js';
import { SchemaValidator } from '../../openapi/validation/validate.js';
import { testCluster } from '../support/cluster.js';
import { definition } from '../support/objects.js';
import { SEEDED } from './generators.js';

const text = { type: 'string' };
const integer = { type: 'integer' };
const numbers = (...texts) => texts.map(numberFrom);
const disk = {
  type: 'object',
  required: ['name', 'size'],
  properties: { name: text, size: { ...integer, default: 1, minimum: 1 }, note: { ...text, nullable: true } },
};
const UUID = '123e4567-e89b-42d3-a456-426614174000';

/** For each property: its schema, and values on both sides of its limits. */
const CASES: Record<string, [object, unknown[]]> = {
  integer: [integer, [1, 1.5, '1', true, [], {}, ...numbers('1.0', '1e3', '9223372036854775807', '1e30')]],
  tooBig: [integer, numbers('9223372036854775808', '-9223372036854775808')],
  int32: [{ ...integer, format: 'int32' }, [1, 2 ** 31]],
  number: [{ type: 'number', minimum: 0, exclusiveMinimum: true, maximum: 2.5 }, [0, 0.1, 2.5, 2.6, 'x']],
  below: [{ ...integer, maximum: 5, exclusiveMaximum: true, minimum: -1 }, [5, 4, -1, -2]],
  int64: [{ ...integer, maximum: 2 ** 53 }, numbers('9007199254740992', '9007199254740993')],
  step: [{ type: 'number', multipleOf: 0.1 }, [0.3, 0.35]],
  even: [{ ...integer, multipleOf: 2 }, [4, 5]],
  length: [{ ...text, minLength: 2, maxLength: 3 }, ['a', '🙂', '🙂🙂🙂', 'abcd', 5]],
  pattern: [{ ...text, pattern: '(?i)^a\\pL+$' }, ['Aé', 'a1', 'ab\n']],
  choice: [{ ...text, enum: ['a', 'b'], default: 'a' }, ['b', 'c', '', null]],
  quantity: [
    { anyOf: [integer, text], pattern: '^\\d+Gi$', 'x-kubernetes-int-or-string': true },
    [1, '1Gi', 'big', 1.5, true, {}],
  ],
  disk: [
    { ...disk, default: { name: 'root', size: 2 } },
    [{}, { name: 'a', size: 0 }, { name: 'a', note: null }, 'x', [], null],
  ],
  list: [{ type: 'array', items: disk, minItems: 1, maxItems: 2 }, [[], [{ name: 'a' }, { name: 1 }], {}]],
  short: [{ type: 'array', items: integer, maxItems: 1 }, [[1], [1, 2]]],
  map: [
    { type: 'object', additionalProperties: disk, minProperties: 1, maxProperties: 1 },
    [{}, { a: { name: 'a' } }, { 'a.b': {} }, { a: { name: 'a' }, b: { name: 'b' } }],
  ],
  set: [
    { type: 'array', items: text, 'x-kubernetes-list-type': 'set' },
    [
      ['a', 'b'],
      ['a', 'b', 'a', 'a'],
    ],
  ],
  keyed: [
    { type: 'array', items: disk, 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] },
    [
      [{ name: 'a' }, { name: 'b' }],
      [{ name: 'a' }, { name: 'a', size: 2 }],
    ],
  ],
};

const FORMATS = {
  bsonobjectid: ['507f1f77bcf86cd799439011', '507f'],
  byte: ['aGk=', 'aGk', 'a-k='],
  cidr: ['10.0.0.0/8', '010.0.0.0/8', '10.0.0.0/33', '::/0', '10.0.0.0'],
  creditcard: ['4111 1111 1111 1111', '4111 1111 1111 1112'],
  date: ['2024-02-29', '2023-02-29', '2024-1-1'],
  'date-time': ['2024-01-01T10:00:00Z', '2024-01-01t10:00:00.5+01:00', '2024-01-01T10:00:00', '2024-01-01T24:00:00Z'],
  duration: ['1h30m', '0', '1.5s', '3 days', '2w', '5', 'soon', '1y', ''],
  email: ['a@example.com', 'Ann <a@example.com>', 'a@b', 'a', 'a b@example.com', 'a..b@example.com'],
  hexcolor: ['#fff', 'a0b1c2', '#ffff'],
  hostname: ['example.com', 'db', 'my-db.example.com', '-a.com', 'a_b.com', '10.0.0.1', 'bücher.example', ''],
  ipv4: ['10.0.0.1', '010.0.0.1', '10.0.0.256', '::1', '::ffff:10.0.0.1'],
  ipv6: ['::1', '10.0.0.1', 'fe80::1%eth0', ':::'],
  isbn: ['0-321-75104-3', '978-0321751041', '0321751044'],
  mac: ['00:11:22:33:44:55', '00-11-22-33-44-55', '0011.2233.4455', '00:11:22:33:44', '00:11-22:33:44:55'],
  password: ['anything'],
  rgbcolor: ['rgb(0, 128,255)', 'rgb(0,0,256)'],
  ssn: ['123-45-6789', '123456789', '123-45-678'],
  unheardOf: ['anything'],
  uri: [
    'https://example.com/a?b',
    '/a',
    'urn:a',
    'example.com',
    'http://a b/',
    'http://a:b/',
    'http://[::1]:80',
    '/%z',
  ],
  uuid: [UUID, UUID.replaceAll('-', ''), UUID.slice(1)],
  uuid4: [UUID, UUID.replace('-42', '-12')],
};
for (const [format, values] of Object.entries(FORMATS)) CASES[format] = [{ ...text, format }, values];

describe('defaulting and validation, beside a real CRD', () => {
  const properties = Object.fromEntries(Object.entries(CASES).map(([name, [node]]) => [name, node]));
  const schema = parseSchema(stringify({ type: 'object', properties }));
  const validator = new SchemaValidator(schema, 'spec');
  let askCrd;

  before(async () => {
    const cluster = await testCluster();
    const { apiVersion, kind, path } = await cluster.twin(definition('Judged', schema));
    const url = `${path(await cluster.namespace())}?dryRun=All`;
    askCrd = (spec) => cluster.admin.post(url, { apiVersion, kind, metadata: { name: 'a' }, spec });
  });

  async function compare(spec) {
    const { code, body } = await askCrd(spec);
    const read = applyDefaults(schema, dropNulls(schema, spec).spec);
    const ours = validator.validate(read);
    expect(ours.length > 0 ? 422 : 201, `${stringify(spec)} ${body.message}`).to.equal(code);
    if (code === 201) {
      expect(JSON.parse(stringify(read))).to.eql(body.spec);
      return;
    }
    // A CRD may give several causes for one field, and some for no field.
    const theirs = body.details.causes.filter(({ field }) => field !== '<nil>');
    expect(theirs, stringify(spec)).to.include.deep.members(ours);
    expect(ours.map(({ field }) => field)).to.have.members([...new Set(theirs.map(({ field }) => field))]);
  }

  for (const [name, [, values]] of Object.entries(CASES)) {
    it(`agree on verdicts, causes and defaults: ${name}`, async () => {
      for (const value of values) await compare({ [name]: value });
    });
  }

  it('agree on random mixtures of those', async () => {
    const choices = Object.entries(CASES).flatMap(([name, [, values]]) => values.map((value) => [name, value]));
    const specs = fc.array(fc.constantFrom(...choices), { maxLength: 6 }).map(Object.fromEntries);
    await fc.assert(fc.asyncProperty(specs, compare), { ...SEEDED, numRuns: SEEDED.numRuns / 4 });
  });
});
