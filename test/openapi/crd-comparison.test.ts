import { expect } from 'chai';
import fc from 'fast-check';
import { numberFrom, stringify } from '../../apis/meta/json.js';
import { applyDefaults } from '../../openapi/defaulting/defaults.js';
import { dropNulls } from '../../openapi/defaulting/nulls.js';
import { parseSchema } from '../../openapi/parse.js';
import { RuleValidator } from '../../openapi/rules/validate.js';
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

/** Installs a CRD with this schema of `spec`, and gives a function that tries to create one of its objects. */
async function dryRunOnCrd(name: string, schema: object) {
  const cluster = await testCluster();
  const { apiVersion, kind, path } = await cluster.twin(definition(name, schema));
  const url = `${path(await cluster.namespace())}?dryRun=All`;
  return (spec) => cluster.admin.post(url, { apiVersion, kind, metadata: { name: 'a' }, spec });
}

describe('defaulting and validation, beside a real CRD', () => {
  const properties = Object.fromEntries(Object.entries(CASES).map(([name, [node]]) => [name, node]));
  const schema = parseSchema(stringify({ type: 'object', properties }));
  const validator = new SchemaValidator(schema, 'spec');
  let askCrd;

  before(async () => {
    askCrd = await dryRunOnCrd('Judged', schema);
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

const embedded = {
  type: 'object',
  'x-kubernetes-embedded-resource': true,
  'x-kubernetes-preserve-unknown-fields': true,
};
const job = (metadata?: object) => ({ apiVersion: 'batch/v1', kind: 'Job', metadata });
const owner = { apiVersion: 'v1', kind: 'Pod', name: 'a', uid: UUID, controller: true };

/** Our messages for these are our own, so only the fields and reasons are compared. */
const NAMED_FIELDS: Record<string, [object, unknown[]]> = {
  resource: [
    embedded,
    [
      {},
      job(),
      { apiVersion: '', kind: '' },
      { apiVersion: 'a/b/c', kind: 'Cron_Job' },
      { apiVersion: '/', kind: 'cron-Job' },
      job({ name: 'Any name', generateName: '..', namespace: 'a', labels: { a: 'b' }, ownerReferences: [owner] }),
      job({ name: '..', generateName: 'a/', namespace: 'a.b', generation: -1 }),
      job({ name: '100%', labels: { a: 'b c' }, annotations: { 'a b': '' }, finalizers: ['a b'] }),
      job({ annotations: { a: 'x'.repeat(256 * 1024) } }),
      job({ ownerReferences: [owner, { ...owner, name: 'b' }] }),
      job({ ownerReferences: [{ apiVersion: '', kind: '', name: '', uid: '' }] }),
      job({ managedFields: [{ operation: 'Apply' }, { fieldsType: 'FieldsV2' }] }),
    ],
  ],
  resources: [{ type: 'array', items: embedded }, [[job(), { kind: 'Job' }]]],
  byName: [
    {
      type: 'object',
      additionalProperties: { type: 'object', properties: { all: { type: 'array', items: embedded } } },
    },
    [{ 'a.b': { all: [job({ namespace: 'A' }), {}] } }],
  ],
  source: [
    {
      type: 'object',
      properties: { url: text, claim: text, port: integer },
      oneOf: [
        { required: ['claim'] },
        {
          required: ['url'],
          properties: { url: { pattern: '^https:' }, port: { anyOf: [{ minimum: 1024 }, { enum: [443] }] } },
        },
      ],
    },
    [{}, { claim: 'a' }, { url: 'ftp://a' }, { url: 'https://a', port: 80 }, { url: 'https://a', port: 443 }],
  ],
  peer: [{ ...text, anyOf: [{ format: 'cidr' }, { format: 'mac' }] }, ['10.0.0.0/8', 'nobody']],
};

describe('the fields that a 422 names, beside a real CRD', () => {
  const properties = {
    ...Object.fromEntries(Object.entries({ ...CASES, ...NAMED_FIELDS }).map(([name, [node]]) => [name, node])),
    count: { ...integer, 'x-kubernetes-validations': [{ rule: 'self > 0' }] },
  };
  const schema = parseSchema(stringify({ type: 'object', properties }));
  const [validator, rules] = [new SchemaValidator(schema, 'spec'), new RuleValidator(schema, 'spec')];
  const named = (causes) => [
    ...new Set(causes.filter(({ field }) => field !== '<nil>').map(({ field, reason }) => `${field} ${reason}`)),
  ];
  let askCrd;

  before(async () => {
    askCrd = await dryRunOnCrd('Named', schema);
  });

  async function compare(spec) {
    const { code, body } = await askCrd(spec);
    expect(code, body.message).to.be.oneOf([201, 422]);
    const read = applyDefaults(schema, spec);
    const errors = validator.validate(read);
    const ours = [...errors, ...(await rules.validate(read, undefined, errors))];
    const theirs = body.details?.causes ?? [];
    expect(named(ours), body.message).to.have.members(named(theirs));
    return { ours, theirs };
  }

  for (const [name, [, values]] of Object.entries(NAMED_FIELDS)) {
    it(`agree: ${name}`, async () => {
      for (const value of values) await compare({ [name]: value });
    });
  }

  for (const [what, spec, stops] of [
    ['a wrong type', { integer: 'x' }, true],
    ['a wrong format', { ipv4: 'x' }, true],
    ['a missing field', { disk: {} }, true],
    ['a value outside an enum', { choice: 'c' }, true],
    ['a string that is too long', { length: 'abcd' }, true],
    ['a list that is too long', { short: [1, 2] }, true],
    ['an embedded resource with no kind', { resource: { apiVersion: 'v1' } }, true],
    ['a missing field of a oneOf', { source: {} }, true],
    ['a broken pattern', { pattern: 'x' }, false],
    ['a number out of bounds', { below: 9 }, false],
    ['a duplicate', { set: ['a', 'a'] }, false],
  ] as any) {
    it(`agree that ${what} ${stops ? 'stops' : 'does not stop'} the rules`, async () => {
      const { ours, theirs } = await compare({ ...spec, count: 0 });
      const { field, message } = ours.at(-1);
      expect(field).to.equal(stops ? '<nil>' : 'spec.count');
      // Kubernetes' versions differ in how they show the value.
      expect(theirs.at(-1).field).to.equal(field);
      expect(theirs.at(-1).message.split(': ').at(-1)).to.equal(message.split(': ').at(-1));
    });
  }
});
