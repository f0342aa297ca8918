import { expect } from 'chai';
import type { FieldError } from '../../../apis/meta/field-errors.js';
import { applyDefaults } from '../../../openapi/defaulting/defaults.js';
import { RuleValidator } from '../../../openapi/rules/validate.js';
import { testCluster, type TestCluster } from '../../support/cluster.js';
import { definition } from '../../support/objects.js';
import { until } from '../../support/until.js';

const ruled = (schema: object, ...rules: (string | object)[]): any => ({
  ...schema,
  'x-kubernetes-validations': rules.map((rule) => (typeof rule === 'string' ? { rule } : rule)),
});
const object = (properties: object): any => ({ type: 'object', properties });
const listOf = (items: object, extra = {}) => ({ type: 'array', maxItems: 10, items, ...extra });
const mapOf = (additionalProperties: object) => ({ type: 'object', maxProperties: 10, additionalProperties });
const keyedList = (items: object) =>
  listOf({ ...items, required: ['name'] }, { 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] });
const text = { type: 'string', maxLength: 64 };
const integer = { type: 'integer' };
const fieldsOf = (errors: FieldError[]) => errors.map(({ field }) => field).sort();

const schema = object({
  storageClass: ruled({ ...text, default: '' }, { rule: 'self == oldSelf', message: 'is immutable' }),
  once: ruled(text, 'self == oldSelf'),
  grows: ruled(integer, { rule: 'oldSelf.hasValue() ? self > oldSelf.value() : self == 1', optionalOldSelf: true }),
  range: ruled(object({ min: integer, max: integer }), {
    rule: 'self.min <= self.max',
    messageExpression: "'%d is above the maximum'.format([self.min])",
    fieldPath: '.min',
  }),
  reasons: ruled(
    text,
    ...['Forbidden', 'Required', 'Duplicate', 'Invalid'].map((x) => ({
      rule: `self != '${x}'`,
      reason: `FieldValue${x}`,
    })),
  ),
  message: ruled(text, {
    rule: 'false',
    message: 'fixed',
    messageExpression: "self == 'fails' ? string(1 / (size(self) - 5)) : self",
  }),
  paths: ruled(object({ 'a.b': mapOf(text) }), { rule: 'false', fieldPath: "['a.b']['c d']" }),
  escaped: ruled(
    object({ 'a-b': integer, 'c.d/e': integer, x__y: integer, namespace: integer }),
    'self.a__dash__b + self.c__dot__d__slash__e + self.x__underscores__y + self.__namespace__ == self.namespace * 4',
  ),
  ratio: ruled({ type: 'number' }, 'self / 2.0 == 1.5'),
  size: ruled({ 'x-kubernetes-int-or-string': true }, "type(self) == int ? self > 1 : self.endsWith('i')"),
  dyn: ruled({ 'x-kubernetes-int-or-string': true }, 'self > 1'),
  time: ruled({ ...text, format: 'date-time' }, 'self.getFullYear() == 2024'),
  day: ruled({ ...text, format: 'date' }, 'self.getDayOfWeek() == 4'),
  wait: ruled({ ...text, format: 'duration' }, "self <= duration('48h')"),
  blob: ruled({ ...text, format: 'byte' }, "self == b'hi'"),
  nullable: ruled(object({ x: ruled({ ...text, nullable: true }, 'false') }), '!has(self.x)'),
  set: ruled(listOf(text, { 'x-kubernetes-list-type': 'set' }), 'self == oldSelf'),
  union: ruled(listOf(integer, { 'x-kubernetes-list-type': 'set' }), 'size(self + [1]) == size(self)'),
  ordered: ruled(listOf(text), 'self == oldSelf'),
  frozen: ruled(keyedList(object({ name: text, size: integer })), 'self == oldSelf'),
  disks: keyedList(object({ name: text, size: ruled(integer, 'self >= oldSelf') })),
  ports: listOf(ruled(integer, 'self > 0')),
  quotas: mapOf(ruled(integer, 'self >= oldSelf', 'self < 10')),
});

const [a1, a2, b1] = [
  { name: 'a', size: 1 },
  { name: 'a', size: 2 },
  { name: 'b', size: 1 },
];

/** The spec before (none for a create), the spec after, and the fields that are refused. */
const CASES: Record<string, [object | undefined, object, string[]]> = {
  'skips transition rules on create': [undefined, { storageClass: 'a', once: 'a', disks: [a1] }, []],
  'refuses to change an immutable field': [{ storageClass: 'a' }, { storageClass: 'b' }, ['storageClass']],
  'refuses to set one that had its default': [{}, { storageClass: 'b' }, ['storageClass']],
  'refuses to fall back to its default': [{ storageClass: 'a' }, {}, ['storageClass']],
  'lets it stay unset': [{}, { ratio: 3 }, []],
  'lets one without a default be set': [{}, { once: 'a' }, []],
  'lets one without a default be removed': [{ once: 'a' }, {}, []],
  'runs a rule with optionalOldSelf on create': [undefined, { grows: 2 }, ['grows']],
  'gives it the old value on update': [{ grows: 1 }, { grows: 2 }, []],
  'runs a transition rule on an unchanged value': [{ grows: 1 }, { grows: 1, ratio: 3 }, ['grows']],
  'uses messageExpression and fieldPath': [undefined, { range: { min: 2, max: 1 } }, ['range.min']],
  'reports a rule that fails to evaluate': [undefined, { range: { min: 2 } }, ['range']],
  'reports a call with the wrong types': [undefined, { dyn: 'a' }, ['dyn']],
  'gives the reason Forbidden': [undefined, { reasons: 'Forbidden' }, ['reasons']],
  'gives the reason Required': [undefined, { reasons: 'Required' }, ['reasons']],
  'gives the reason Duplicate': [undefined, { reasons: 'Duplicate' }, ['reasons']],
  'gives the reason Invalid': [undefined, { reasons: 'Invalid' }, ['reasons']],
  'trims a message': [undefined, { message: ' own ' }, ['message']],
  'replaces a blank message': [undefined, { message: ' ' }, ['message']],
  'replaces a message of two lines': [undefined, { message: 'a\nb' }, ['message']],
  'replaces a message that fails': [undefined, { message: 'fails' }, ['message']],
  'follows a quoted fieldPath': [undefined, { paths: {} }, ['paths.a.b[c d]']],
  'reads escaped names': [undefined, { escaped: { 'a-b': 1, 'c.d/e': 1, x__y: 1, namespace: 1 } }, []],
  'types values by the schema': [
    undefined,
    { ratio: 3, size: '1Gi', time: '2024-02-29T10:00:00Z', day: '2024-02-29', wait: '90m', blob: 'aGk=' },
    [],
  ],
  'judges typed values': [
    undefined,
    { size: 1, time: '2023-12-31T23:00:00Z', day: '2024-03-01', wait: '49h', blob: 'aG8=' },
    ['blob', 'day', 'size', 'time', 'wait'],
  ],
  'reads durations in days': [undefined, { wait: '2d' }, []],
  'reads durations in words': [undefined, { wait: '1 day 25 hours' }, ['wait']],
  'takes a null for absent': [undefined, { nullable: { x: null } }, []],
  'ignores the order of sets and keyed lists': [
    { set: ['a', 'b'], frozen: [a1, b1], ordered: ['a', 'b'] },
    { set: ['b', 'a'], frozen: [b1, a1], ordered: ['b', 'a'] },
    ['ordered'],
  ],
  'sees changes in them': [
    { set: ['a', 'b'], frozen: [a1, b1] },
    { set: ['a', 'c'], frozen: [b1, a2] },
    ['frozen', 'set'],
  ],
  'adds to a set without repeats': [undefined, { union: [1, 2] }, []],
  'pairs the items of a keyed list by key': [
    { disks: [a2, b1] },
    { disks: [b1, a1, { name: 'c', size: 0 }] },
    ['disks[1].size'],
  ],
  'pairs the entries of a map': [
    { quotas: { a: 2 } },
    { quotas: { a: 1, b: 0, constructor: 10 } },
    ['quotas[a]', 'quotas[constructor]'],
  ],
  'judges each item of a list': [undefined, { ports: [1, 0, -1] }, ['ports[1]', 'ports[2]']],
};

describe('schema rules', () => {
  describe('beside a real CRD', () => {
    const validator = new RuleValidator(schema, 'spec');
    let twin: Awaited<ReturnType<TestCluster['twin']>>;
    let cluster: TestCluster;
    let path: string;
    let serial = 0;

    before(async function () {
      this.timeout(180_000);
      cluster = await testCluster();
      twin = await cluster.twin(definition('RuleSample', schema));
      path = twin.path(await cluster.namespace());
    });

    async function causesOnCrd(before: object | undefined, after: object): Promise<FieldError[]> {
      const name = `sample-${++serial}`;
      const body = (spec: object) => ({ apiVersion: twin.apiVersion, kind: twin.kind, metadata: { name }, spec });
      const stored = before && (await cluster.admin.must<any>('post', path, body(before)));
      const reply = stored
        ? await cluster.admin.put<any>(`${path}/${name}`, { ...stored, spec: after })
        : await cluster.admin.post<any>(path, body(after));
      expect(reply.code, reply.text).to.be.oneOf([200, 201, 422]);
      return reply.code === 422 ? reply.body.details.causes : [];
    }

    /** Kubernetes' versions differ in how they show the value. */
    const comparable = (errors: FieldError[]) =>
      errors
        .map(({ field, reason, message }) => [field, reason, message.replace(/^(\w+ value): ("[^"]*"|-?\d+)/, '$1')])
        .sort();

    for (const [name, [before, after, refused]] of Object.entries(CASES)) {
      it(name, async () => {
        const errors = await validator.validate(
          applyDefaults(schema, after as any),
          before && applyDefaults(schema, before as any),
        );
        expect(fieldsOf(errors)).to.eql(refused.map((field) => `spec.${field}`));
        expect(comparable(errors)).to.eql(comparable(await causesOnCrd(before, after)));
      });
    }

    it('does not judge again what was stored before the rule came', async () => {
      const shape = (number: object) => object({ n: number, list: listOf(number), map: mapOf(number), other: integer });
      const old = { n: 0, list: [0], map: { a: 0 } };
      const { apiVersion, kind, path } = await cluster.twin(definition('RatchetSample', shape(integer)));
      await cluster.admin.must('post', path('default'), { apiVersion, kind, metadata: { name: 'a' }, spec: old });
      const strict = shape(ruled(integer, 'self > 0'));
      await cluster.twin(definition('RatchetSample', strict));
      const patch = (spec: object) => cluster.admin.patch<any>(`${path('default')}/a?dryRun=All`, { spec });
      await until('the new rule', async () => (await patch({ n: -1 })).code === 422);

      for (const [change, refused] of [
        [{ other: 1 }, []],
        [{ map: { a: 0, b: 0 } }, ['spec.map[b]']],
        [{ list: [-1] }, ['spec.list[0]']],
      ] as [object, string[]][]) {
        expect(fieldsOf(await new RuleValidator(strict, 'spec').validate({ ...old, ...change }, old))).to.eql(refused);
        expect(fieldsOf((await patch(change)).body.details?.causes ?? [])).to.eql(refused);
      }
    });
  });

  describe('that no CRD could hold', () => {
    const validatorOf = (...rules: any[]) => new RuleValidator(object({ a: ruled(text, ...rules) }), 'spec');

    for (const [rule, words] of [
      ['self.nothing()', "rule compile error: ERROR: <input>:1:6: undeclared reference to 'nothing'"],
      [{ rule: 7 }, 'rule compile error'],
      [null, 'rule compile error'],
      ['self.x == 1', 'no such key: x evaluating rule'],
      ['size(self)', 'failed rule'],
    ] as [unknown, string][]) {
      it(`refuses a change under ${JSON.stringify(rule)}, and nothing else`, async () => {
        const validator = validatorOf(rule);
        expect((await validator.validate({ a: 'x' }))[0]?.message).to.include(words);
        expect(fieldsOf(await validator.validate({ a: 'x' }, { a: 'y' }))).to.eql(['spec.a']);
        expect(await validator.validate({ a: 'x', b: 1 }, { a: 'x' })).to.eql([]);
      });
    }

    it('lets a transition rule that fails to evaluate pass an unchanged value', async () => {
      const validator = validatorOf('self.x == oldSelf.x');
      expect(await validator.validate({ a: 'x' }, { a: 'x' })).to.eql([]);
      expect(fieldsOf(await validator.validate({ a: 'y' }, { a: 'x' }))).to.eql(['spec.a']);
    });

    it('lists the problems, and still enforces a rule whose message or path is broken', async () => {
      const validator = validatorOf({ rule: 'false', message: 'no', messageExpression: '(', fieldPath: '.b' });
      expect(validator.problems).to.have.length(2);
      expect(validator.problems.join()).to.include('spec.a: messageExpression').and.include('spec.a: fieldPath');
      expect(await validator.validate({ a: 'x' })).to.eql([
        { reason: 'FieldValueInvalid', field: 'spec.a', message: 'Invalid value: "x": no' },
      ]);
    });

    it('pairs the items of a list without keys, so that old ones pass and transition rules hold', async () => {
      const item = object({ name: text, size: ruled(integer, 'self >= oldSelf', 'self > 1') });
      const validator = new RuleValidator(listOf(item), 'spec');
      expect(await validator.validate([a2, b1], [b1])).to.eql([]);
      expect((await validator.validate([b1, a1], [a2, b1])).map(({ field }) => field)).to.eql([
        'spec[1].size',
        'spec[1].size',
      ]);
    });

    describe('with a stored null', () => {
      const nulls = ruled(
        object({
          plain: ruled(listOf(text), 'size(self) > 0'),
          fixed: ruled({ ...text, default: 'a' }, 'self == oldSelf'),
          frozen: ruled(object({ size: { ...integer, default: 1 } }), 'self == oldSelf'),
          auth: { type: 'boolean', default: true },
          open: { type: 'boolean', default: false },
        }),
        '!self.open || self.auth',
      );
      const errorsOf = async (after: any, before: any) =>
        fieldsOf(
          await new RuleValidator(nulls, 'spec').validate(applyDefaults(nulls, after), applyDefaults(nulls, before)),
        );

      it('lets it stay while other fields change', async () => {
        const stored = { plain: null, fixed: null, frozen: { size: null }, auth: null };
        expect(await errorsOf({ ...stored, other: 1 }, stored)).to.eql([]);
      });

      it('lets an immutable field go from it to the default, and to nothing else', async () => {
        const stored = { fixed: null, frozen: { size: null } };
        expect(await errorsOf({ fixed: 'a', frozen: { size: 1 } }, stored)).to.eql([]);
        expect(await errorsOf({ fixed: 'b', frozen: { size: 2 } }, stored)).to.eql(['spec.fixed', 'spec.frozen']);
      });

      it('lets other fields change beside it, although a rule cannot read it', async () => {
        const stored = { auth: null, open: true };
        expect(await errorsOf({ ...stored, other: 1 }, stored)).to.eql([]);
      });

      it('shows a rule a null entry or item as an empty one', async () => {
        const map = ruled({ type: 'object', additionalProperties: listOf(text) }, "self == {'a': [], 'b': ['', 'x']}");
        expect(await new RuleValidator(map, 'spec').validate({ a: null, b: [null, 'x'] })).to.eql([]);
      });

      it('can read a null entry of any format', async () => {
        for (const format of ['duration', 'date', 'date-time', 'byte']) {
          const map = ruled({ type: 'object', additionalProperties: { ...text, format } }, 'self.a == self.b');
          expect(await new RuleValidator(map, 'spec').validate({ a: null, b: null }), format).to.eql([]);
        }
      });

      it('does not take it for the default that Helm will not install', async () => {
        expect(await errorsOf({ open: true }, {})).to.eql([]);
        expect(await errorsOf({ auth: null, open: true }, { auth: null })).to.eql(['spec']);
      });
    });

    it('checks the rules inside allOf with the types around it', async () => {
      const branch = { properties: { a: ruled({}, 'self / 2.0 > 1.0') } };
      const validator = new RuleValidator({ ...object({ a: { type: 'number' } }), allOf: [branch] }, 'spec');
      expect(await validator.validate({ a: 3 })).to.eql([]);
      expect(fieldsOf(await validator.validate({ a: 1 }))).to.eql(['spec.a']);
    });

    it('stops at a rule that costs too much, and at the end of the budget', async () => {
      const errorsOf = async (size: number) =>
        await new RuleValidator(listOf(ruled(integer, 'size(lists.range(self)) > 0')), 'spec').validate(
          Array(50).fill(size),
        );
      expect((await errorsOf(2_000_000)).map(({ message }) => message).join()).to.match(
        /^[^,]*call cost exceeds limit[^,]*$/,
      );
      expect(await errorsOf(900_000)).to.have.length(1);
      expect((await errorsOf(900_000))[0]?.message).to.include('running out of cost budget');
    });
  });
});
