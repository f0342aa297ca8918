/** A schema with every way in which a value can split into fields, and random writes to objects that have it. */
import fc from 'fast-check';

const string = { type: 'string' };
const integer = { type: 'integer' };
const stringMap = { type: 'object', additionalProperties: string };
const keyedBy = (keys: string[], items: object) => ({
  type: 'array',
  'x-kubernetes-list-type': 'map',
  'x-kubernetes-list-map-keys': keys,
  items: { type: 'object', ...items },
});
const stringSet = { type: 'array', 'x-kubernetes-list-type': 'set', items: string };

export const SPEC_SCHEMA = {
  type: 'object',
  properties: {
    replicas: { ...integer, default: 2 },
    size: string,
    note: { ...string, nullable: true },
    resources: { type: 'object', default: {}, properties: { cpu: string, memory: { ...string, default: 'a' } } },
    backup: { type: 'object', properties: { schedule: string, days: stringSet } },
    env: stringMap,
    users: {
      type: 'object',
      additionalProperties: { type: 'object', properties: { role: string, quota: { ...integer, default: 1 } } },
    },
    disks: keyedBy(['name'], {
      required: ['name'],
      properties: { name: string, size: string, options: stringMap, flags: stringSet },
    }),
    ports: keyedBy(['port', 'protocol'], {
      required: ['port'],
      properties: { port: integer, protocol: { ...string, default: 'a' }, target: string },
    }),
    tags: stringSet,
    args: { type: 'array', items: string },
    selector: { ...stringMap, 'x-kubernetes-map-type': 'atomic' },
    config: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
  },
};

// Few values, so that managers often meet on one field.
const word = fc.constantFrom('a', 'b', 'c');
const name = fc.constantFrom('x', 'y', 'z', 'a<b');
const count = fc.constantFrom(1, 2, 10);
const mapOf = (value: fc.Arbitrary<unknown>, key = name) => fc.dictionary(key, value, { maxKeys: 3 });
const setOf = (item: fc.Arbitrary<string>) => fc.uniqueArray(item, { maxLength: 3 });

/** An object with about one in `oneIn` of these members, and all of the required ones. */
function some(members: Record<string, fc.Arbitrary<unknown>>, oneIn: number, required = {}) {
  const optional = Object.entries(members).map(([key, value]) => [
    key,
    fc.oneof({ arbitrary: fc.constant(undefined), weight: oneIn - 1 }, { arbitrary: value, weight: 1 }),
  ]);
  return fc
    .record<any>({ ...required, ...Object.fromEntries(optional) })
    .map((object) => JSON.parse(JSON.stringify(object)));
}

const freeLeaf = fc.oneof(word, count, fc.constantFrom(true, null), fc.array(word, { maxLength: 2 }));
const freeForm = fc.oneof(freeLeaf, mapOf(fc.oneof(freeLeaf, mapOf(freeLeaf))));

const FIELDS: Record<string, fc.Arbitrary<unknown>> = {
  replicas: count,
  size: word,
  note: fc.oneof(word, fc.constant(null)),
  resources: some({ cpu: word, memory: word }, 2),
  backup: some({ schedule: word, days: setOf(word) }, 2),
  env: mapOf(word),
  users: mapOf(some({ role: word, quota: count }, 2)),
  disks: fc.uniqueArray(some({ size: word, options: mapOf(word), flags: setOf(word) }, 2, { name }), {
    maxLength: 4,
    selector: (disk) => disk.name,
  }),
  ports: fc.uniqueArray(some({ protocol: word, target: word }, 2, { port: count }), {
    maxLength: 3,
    selector: ({ port, protocol = 'a' }) => `${port}/${protocol}`,
  }),
  tags: setOf(name),
  args: fc.array(word, { maxLength: 2 }),
  selector: mapOf(word),
  config: mapOf(freeForm),
  undeclared: freeForm,
};

const labels = mapOf(word, fc.constantFrom('x', 'y', 'z'));
const metadata = some({ labels, annotations: labels, finalizers: setOf(word.map((w) => `example.com/${w}`)) }, 5);
const manager = fc.constantFrom('one', 'two', 'three');

export interface Step {
  verb: 'create' | 'apply' | 'force' | 'put' | 'merge' | 'json';
  manager: string;
  metadata?: object;
  spec?: Record<string, unknown>;
  /** For a PUT, the fields of the spec that it takes out of what it read. */
  without?: string[];
  operations?: object[];
}

function stepsOver(fields: string[]): fc.Arbitrary<Step[]> {
  const members = Object.fromEntries(fields.map((field) => [field, FIELDS[field]!]));
  const spec = some(members, 2);
  const field = fc.constantFrom(...fields);
  const write = (verb: Step['verb'], more = {}) =>
    fc.record<any>({ verb: fc.constant(verb), manager, metadata, spec, ...more });

  const deletion = fc.oneof(
    field.map((key) => ({ [key]: null })),
    fc.tuple(fc.constantFrom('env', 'users', 'config'), name).map(([map, key]) => ({ [map]: { [key]: null } })),
  );
  const operation = fc.oneof(
    field.chain((key) => FIELDS[key]!.map((value) => ({ op: 'add', path: `/spec/${key}`, value }))),
    field.map((key) => ({ op: 'remove', path: `/spec/${key}` })),
    fc.tuple(field, fc.constantFrom('0', '1', 'x')).map((path) => ({ op: 'remove', path: `/spec/${path.join('/')}` })),
  );
  const step = fc.oneof(
    { weight: 8, arbitrary: write('apply') },
    { weight: 10, arbitrary: write('force') },
    { weight: 1, arbitrary: write('merge', { metadata: fc.constant({ managedFields: [{}] }) }) },
    { weight: 4, arbitrary: write('put', { spec: some(members, 4), without: fc.subarray(fields, { maxLength: 1 }) }) },
    { weight: 4, arbitrary: write('merge', { spec: fc.oneof(some(members, 3), deletion) }) },
    {
      weight: 4,
      arbitrary: fc.record<any>({ verb: fc.constant('json'), manager, operations: operation.map((only) => [only]) }),
    },
  );
  const first = fc.oneof(write('apply'), write('create'));
  return fc.tuple(first, fc.array(step, { minLength: 7, maxLength: 7 })).map(([head, rest]) => [head, ...rest]);
}

/** Sequences of eight writes. Each keeps to a few fields, so that its steps bear on each other. */
export function sequences(numRuns: number, seed: number): Step[][] {
  const fields = fc.shuffledSubarray(Object.keys(FIELDS), { minLength: 2, maxLength: 5 });
  return fc.sample(fields.chain(stepsOver), { numRuns, seed, unbiased: true });
}
