import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import fc from 'fast-check';
import { decodeYamlDocuments } from '../../../apis/codec/yaml-codec.js';
import { Turn } from '../../../apis/flowcontrol/turns.js';
import { placeText } from '../../../apis/meta/place.js';
import { checkDefinition, PlatformChecker } from '../../../diagnostics/definitions/check.js';
import { compareDefinitions } from '../../../diagnostics/definitions/compare.js';
import { checkDefinitions } from '../../../diagnostics/doctor/checks/definitions.js';
import { DefinitionResolver } from '../../../registry/apps/definitions/resolver.js';
import { RELEASE_FLAGS } from '../../registry/apps/release-flags.js';
import { definition, ownDefinition } from '../../support/objects.js';
import { boolean, expectFindings, integer, list, map, object, string, type Expected } from './findings.js';

const PLATFORM = [ownDefinition('postgres'), ownDefinition('kubernetes-nodes'), ownDefinition('tenant')];
const RULES = 'x-kubernetes-validations';
const FIELDS = {
  replicas: integer,
  storageClass: string,
  external: boolean,
  db: object({ name: string, port: integer }),
  disks: list(object({ name: string, size: integer })),
  peers: list(string),
  users: map(object({ role: string })),
  'max-size': integer,
  namespace: string,
  created: { type: 'string', format: 'date-time' },
  free: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true, properties: { mode: string } },
};

const check = (source) => checkDefinition(source, PLATFORM);
const withAnnotation = (name, value) =>
  definition('Shop', object(FIELDS), {
    [`apps.cozystack.io/${name}`]: typeof value === 'string' ? value : JSON.stringify(value),
  });
const withRelease = (release, annotations = {}) => {
  const source: any = definition('Shop', object(FIELDS), annotations);
  Object.assign(source.spec.release, release);
  return source;
};

function cases(build: (input: any) => unknown, table: [input: unknown, ...expected: Expected[]][]) {
  for (const [input, ...expected] of table) {
    it(`${expected.length ? 'reports' : 'accepts'} ${JSON.stringify(input).slice(0, 150)}`, async () =>
      expectFindings(await check(build(input)), expected));
  }
}

describe('the checks of a definition', () => {
  describe('of references', () => {
    const at = (path) => ({ path, kind: 'Postgres' });
    cases(
      (entry) => withAnnotation('references', [entry]),
      [
        ...['db.name', 'disks[].name', 'peers[]', 'users.ann.role', 'free.any[].thing'].map((path): any => [at(path)]),
        [{ path: 'db.name', kind: 'Shop' }],
        [{ path: 'db.name', kind: 'postgres' }, ['error [0].kind', /can be deleted; did you mean "Postgres"\?$/]],
        [{ path: 'db.name', kind: 'postgreses' }, ['error [0].kind', /mean "Postgres"/]],
        [{ path: 'db.name', kind: 'Redis' }, ['error [0].kind', /no definition has the kind "Redis".*deleted$/]],
        [at('spec.db.name'), ['error [0].path', /starts within spec.*mean "db.name"/]],
        [at('spec.disk.nmae'), ['error [0].path', /mean "disks\[\].name"/]],
        [at('db.Name'), ['error [0].path', /does not declare spec.db.Name.*mean "db.name"/]],
        [at('cache'), ['error [0].path', /does not declare spec.cache.*deleted$/]],
        [at('disks.name'), ['error [0].path', /spec.disks is a list.*mean "disks\[\].name"/]],
        [at('db[].name'), ['error [0].path', /spec.db is an object.*mean "db.name"/]],
        [at('users[].role'), ['error [0].path', /spec.users is an object.*deleted$/]],
        [at('peers'), ['error [0].path', /leads to a list.*mean "peers\[\]"/]],
        [at('db'), ['error [0].path', /leads to an object.*mean "db.name"/]],
        [at('db.port'), ['error [0].path', /leads to an integer/]],
        [at('free.Mode'), ['error [0].path', /mean "free.mode"/]],
        [at('free.mdoe'), ['warning [0].path', /mean "free.mode"/]],
        [{ path: 'disks[0]', kind: 3 }, ['error [0].kind', /must name a kind/], ['error [0].path', /must be dotted/]],
        [{ path: 'db.name', Kind: 'Postgres' }, ['error [0].Kind', /unknown key "Kind".*cannot be written/]],
      ],
    );
  });

  describe('of create-defaults', () => {
    const when = (when) => ({ path: 'storageClass', value: 'a', when });
    cases(
      (entry) => withAnnotation('create-defaults', [entry]),
      [
        [{ path: 'storageClass', from: '_cluster.class' }],
        [{ path: 'users.ann', value: { role: 'a' } }],
        [{ path: 'spec.storageClass', value: 'a' }, ['error [0].path', /wrong key is stored.*mean "storageClass"/]],
        [{ path: 'storageclass', value: 'a' }, ['error [0].path', /wrong key is stored.*mean "storageClass"/]],
        [{ path: 'zone', value: 'a' }, ['warning [0].path', /chart may not read$/]],
        [{ path: 'disks.size', value: 1 }, ['error [0].path', /spec.disks is a list/]],
        [{ path: 'replicas.max', value: 1 }, ['error [0].path', /spec.replicas is an integer/]],
        [{ path: 'replicas', value: '3' }, ['error [0].value', /gets a 500.*mean 3, without quotes/]],
        [{ path: 'disks', value: [{ name: 1 }] }, ['error [0].value[0].name', /mean "1", in quotes/]],
        [{ path: 'db', value: { prot: 1 } }, ['warning [0].value.prot', /mean "port"/]],
        [when('has(spec.external) && spec.external && cluster.any.thing == 1')],
        [when("spec[?'max-size'].orValue(0) > 1")],
        [when('has(spec.externl)'), ['error [0].when', /mean "external"/]],
        [when('spec.?replicas.orValue(1) + 1'), ['error [0].when', /gives an integer and not a boolean/]],
        [when('spec.external'), ['warning [0].when', /without has\(\)/]],
        [when('clutser.a'), ['error [0].when', /undeclared reference.*mean "cluster"/]],
        [{ path: '_a', from: 'b' }, ['error [0].path', /reserved/], ['error [0].from', /must start with/]],
      ],
    );

    it('knows the memory floor', async () => {
      const quantity = { 'x-kubernetes-int-or-string': true };
      const schema = object({ resourcesPreset: string, resources: object({ cpu: quantity, memory: quantity }) });
      const rules = '[{"path": "resources.memory", "value": 8}]';
      const source = definition('Shop', schema, { 'apps.cozystack.io/create-defaults': rules });
      expectFindings(await check(source), [['error [0].value', /at least 1Mi/]]);
    });
  });

  describe('of a field', () => {
    const positive = { [RULES]: [{ rule: 'self > 0' }] };
    const range = (min, max) => ({
      ...object({ min: { ...integer, default: min }, max: { ...integer, default: max } }),
      [RULES]: [{ rule: 'self.min <= self.max' }],
    });
    const A = 'properties.a';
    cases(
      (a) => definition('Shop', { ...object({ a }), $defs: { count: { ...integer, default: 'x' } } }),
      [
        [{ ...integer, default: 3, ...positive, example: 1, 'x-cozystack-options': {}, 'x-order': 1 }],
        [{ ...integer, default: '3' }, [`error ${A}.default`, /default of spec.a .*422.*mean 3, without quotes/]],
        [{ ...integer, default: 0, ...positive }, [`error ${A}.default`, /failed rule: self > 0/]],
        [{ ...string, default: 'smal', enum: ['small'] }, [`error ${A}.default`, /mean "small"/]],
        [
          list(map({ ...integer, minimum: 1, default: 0 })),
          [`error ${A}.items.additionalProperties.default`, /spec.a\[\*\]\[\*\]/],
        ],
        [{ ...map(integer), default: { 'x.y': 'z' } }, [`error ${A}.default.x.y`, /type integer/]],
        [
          { ...object({ b: { ...integer, default: 'x' } }), default: {} },
          [`error ${A}.properties.b.default`, /spec.a.b/],
        ],
        [{ ...object({ b: integer }), required: ['b'], default: {} }, [`error ${A}.default`, /spec.a.b: Required/]],
        [{ ...object({ b: { ...integer, default: 1 } }), required: ['b'], default: {} }],
        [{ ...object({ size: integer }), default: { sise: 1 } }, [`warning ${A}.default.sise`, /mean "size"/]],
        [{ $ref: '#/$defs/count' }, ['error $defs.count.default', /default of spec.a/]],
        [range(1, 2)],
        [
          { ...object({ b: { default: 1 } }), allOf: [object({ b: { minimum: 2 } })] },
          [`error ${A}.allOf`, /spec.a.b/],
        ],
        [{ ...object({ b: { default: 1 }, c: string }), allOf: [{ required: ['c'] }] }],
        [{ type: 'interger' }, [`error ${A}.type`, /one of .*integer.*cannot be written$/]],
        [range(5, 3), [`error ${A}.${RULES}`, /defaults within spec.a/]],
        [{ ...object({ b: string, c: string }), [RULES]: [{ rule: 'has(self.b) || has(self.c)' }] }],
        [{ ...integer, default: 1, [RULES]: [{ rule: 'self.b' }] }, [`error ${A}.${RULES}[0].rule`, /is an integer/]],
        [{ ...object({ name: string }), required: ['nmae'] }, [`error ${A}.required[0]`, /mean "name"/]],
        [{ ...object({ name: string }), required: ['zone'] }, [`error ${A}.required[0]`, /422$/]],
        [{ ...object({ b: string }), oneOf: [{ required: ['b'] }, { required: ['c'], properties: { c: string } }] }],
        [
          { ...object({ name: string }), anyOf: [{ required: ['nam'] }] },
          [`error ${A}.anyOf[0].required[0]`, /"name"/],
        ],
        [{ ...map(string), required: ['any'] }],
        [
          {
            ...list(object({ name: string })),
            'x-kubernetes-list-type': 'map',
            'x-kubernetes-list-map-keys': ['Name'],
          },
          [`error ${A}.x-kubernetes-list-map-keys[0]`, /mean "name"/],
        ],
        [{ ...integer, minimun: 1 }, [`error ${A}.minimun`, /ignored; did you mean "minimum"/]],
        [{ ...string, 'x-nullable': true, 'x-default': 'a', 'x-enum': ['a'] }],
        [{ type: 'number', nullable: true, enum: [1, 1.5, null] }],
        [{ 'x-kubernetes-int-or-string': true, enum: [1, 'all'] }],
        [{ ...integer, enum: [1, '3'] }, [`error ${A}.enum[1]`, /"3" of spec.a is a string and not an integer/]],
        [{ ...string, enum: ['v1', 16] }, [`error ${A}.enum[1]`, /and not a string/]],
        [{ 'x-kubernetes-validation': [] }, [`error ${A}.x-kubernetes-validation`, /mean "x-kubernetes-validations"/]],
        [{ descripton: 'a' }, [`warning ${A}.descripton`, /mean "description"/]],
        [{ type: 'object', size: string }, [`warning ${A}.size`, /under "properties"/]],
        [{ minContains: 1 }, [`warning ${A}.minContains`, /not supported/]],
        [{ ...string, format: 'datetme' }, [`warning ${A}.format`, /mean "datetime"/]],
        [{ ...integer, format: 'int32', minimum: 2, maximum: 1 }, [`error ${A}.minimum`, /no value fits/]],
        [{ anyOf: [positive] }, [`warning ${A}.anyOf[0].${RULES}[0].rule`, /never runs/]],
        [{ type: 'text', pattern: '(' }, [`error ${A}.type`, /must be one of/], [`error ${A}.pattern`, /RE2/]],
      ],
    );
  });

  describe('of a rule', () => {
    const RULE = `error ${RULES}[0].rule`;
    const slip = (rule, meant): any => [rule, [RULE, new RegExp(`did you mean "${meant}"\\?$`)]];
    cases(
      (rule) => definition('Shop', { ...object(FIELDS), [RULES]: [typeof rule === 'string' ? { rule } : rule] }),
      [
        ['self.replicas < 5.5 && self.max__dash__size > 0 && self.__namespace__ == self.namespace'],
        ["self.users.all(k, k != '' && self.users[k].role != '') && self.users.ann.role == 'a'"],
        ['self.disks.all(self, self.size > 0) && self.free.any.thing && self.db != null'],
        ["self.created > timestamp('2020-01-01T00:00:00Z') && sets.contains(self.peers, ['a'])"],
        ["[{'a': 1}].all(x, x.a > 0) && type(self.replicas) == int && 'a' in self.peers && 'a' in self.users"],
        slip('self.replica < 5', 'replicas'),
        slip('self.replicas >= oldSelf.replica', 'replicas'),
        slip('!has(self.db.nmae)', 'name'),
        slip('self.?db.?prot.orValue(1) > 0', 'port'),
        slip("self['replica'] > 0", 'replicas'),
        slip("'replica' in self", 'replicas'),
        slip('self.disks[0].sise > 0', 'size'),
        slip('self.disks.all(d, d.sise > 0)', 'size'),
        slip('self.disks.all(i, d, d.sise > i)', 'size'),
        slip('self.disks.filter(d, d.size > 0).exists(e, has(e.nam))', 'name'),
        slip('[1].map(x, self.db).all(d, d.prot > 0)', 'port'),
        slip("self.users.all(k, self.users[k].rol == 'a')", 'role'),
        slip("self.users.all(k, user, user.rol == 'a')", 'role'),
        slip('self.?db.optMap(d, d.prot).hasValue()', 'port'),
        slip('self.max_size > 0', 'max__dash__size'),
        slip('slef.replicas > 0', 'self'),
        slip('replicas > 0', 'self.replicas'),
        slip("self.storageClass.startWith('a')", 'startsWith'),
        ['self.running', [RULE, /does not declare spec.running.*blames the caller$/]],
        ['!has(self.legacy)', [`warning ${RULES}[0].rule`, /spec.legacy/]],
        ['self.disks.size > 0', [RULE, /spec.disks is a list/]],
        ['self.replicas <', [RULE, /Syntax error/]],
        ['self.replicas', [RULE, /gives an integer and not a boolean/]],
        ["self.replicas == '3'", [RULE, /an integer \(spec.replicas\) and a string, so that is never true/]],
        ['self.replica > 0 && self.db.prot > 0', [RULE, /"replicas"/], [RULE, /"port"/]],
        [{ rule: 'oldSelf.value().replica > 0', optionalOldSelf: true }, [RULE, /"replicas"/]],
        [{ rule: 'true', messageExpression: "'a' + self.storageClass + string(self.replicas)" }],
        [
          { rule: 'true', messageExpression: 'self.storageclass' },
          [`error ${RULES}[0].messageExpression`, /"storageClass"/],
        ],
        [
          { rule: 'true', messageExpression: "'a' + self.replicas" },
          [`error ${RULES}[0].messageExpression`, /applies \+/],
        ],
        [{ rule: 'true', fieldPath: '.db.prot' }, [`error ${RULES}[0].fieldPath`, /mean ".db.port"/]],
        [{ rule: 'true', mesage: 'a' }, [`warning ${RULES}[0].mesage`, /mean "message"/]],
        [{ rule: 'true', reason: 'Forbidden' }, [`warning ${RULES}[0].reason`, /FieldValueForbidden/]],
      ],
    );

    it('knows the fields of a branch, and those that the platform fills', async () => {
      const schema = {
        ...object({ a: string }),
        allOf: [{ properties: { b: string }, [RULES]: [{ rule: 'self.a + self.b != self.zone' }] }],
      };
      const rules = { 'apps.cozystack.io/create-defaults': '[{"path": "zone", "value": "a"}]' };
      expectFindings(await check(definition('Shop', schema, rules)), [['warning [0].path', /spec.zone/]]);
    });
  });

  describe('of a health check', () => {
    const AT = 'spec.release.healthCheckExprs';
    const healthCheck = (current) => ({ healthCheckExprs: [{ apiVersion: 'a/v1', kind: 'A', current, failed: '' }] });
    cases(
      (current) => withRelease(healthCheck(current)),
      [
        ["status.conditions.filter(e, e.type == 'Ready').all(e, e.status == 'True')"],
        ["base64.decode(data.ready) == b'1' && math.greatest(1, 2) > 0 && status.?a.orValue(false)"],
        ['status.items.all(self, self.ready)'],
        ['status.phase = "Ready"', [`error ${AT}[0].current`, /is not CEL, so Flux stalls every release/]],
        ['{{ .status.ready }}', [`error ${AT}[0].current`, /is not CEL/]],
        ['', [`error ${AT}[0].current`, /is not CEL/]],
        ['has(status)', [`error ${AT}[0].current`, /has\(\)/]],
        ['status.a.all(e.b, true)', [`error ${AT}[0].current`, /simple name/]],
        ["'Ready'", [`error ${AT}[0].current`, /gives a string/]],
        ['self.status.ready', [`warning ${AT}[0].current`, /Flux does not define/]],
        ['staus.a.exist(e, e)', [`warning ${AT}[0].current`, /"exists"/], [`warning ${AT}[0].current`, /"status"/]],
      ],
    );

    it('says when Flux would not run it', async () => {
      const noWait = { 'release.cozystack.io/helm-install-disable-wait': 'true' };
      expectFindings(await check(withRelease(healthCheck('true'), noWait)), [[`warning ${AT}`, /disable-wait/]]);
    });
  });

  describe('of columns and selectable fields', () => {
    const column = (jsonPath, type = 'string') => ({ name: 'A', type, jsonPath });
    cases(
      (entry) => withAnnotation('printer-columns', [entry]),
      [
        [column('.status.conditions[?(@.type=="Ready")].reason')],
        [column('.metadata.labels.a\\.b')],
        [column(".spec['max-size']", 'number')],
        [column('.spec..size', 'integer')],
        [column('.spec.users.*.role')],
        [column('.spec.replica'), ['warning [0].jsonPath', /stays empty.*mean ".spec.replicas"/]],
        [column('.replicas'), ['warning [0].jsonPath', /mean ".spec.replicas"/]],
        [column('.spec.disks.name'), ['warning [0].jsonPath', /mean ".spec.disks\[\*\].name"/]],
        [column('.status.verison'), ['warning [0].jsonPath', /mean ".status.version"/]],
        [column('.spec.storageClass', 'integer'), ['warning [0].jsonPath', /the field is a string/]],
        [column('.spec[', 'text'), ['error [0].type', /must be one of/], ['error [0].jsonPath', /cannot read/]],
      ],
    );
    cases(
      (jsonPath) => withAnnotation('selectable-fields', [{ jsonPath }]),
      [
        ['.spec.db.name'],
        ['.spec.db.nmae', ['error [0].jsonPath', /annotation is ignored; did you mean ".spec.db.name"/]],
      ],
    );
  });

  describe('of settings', () => {
    const key = (name): string => `metadata.annotations.${name}`;
    const slip = (severity, name, meant): any => [
      { [name]: '' },
      [`${severity} ${key(name)}`, new RegExp(`mean "${meant}"`)],
    ];
    cases(
      (annotations) => withRelease({}, annotations),
      [
        [{ 'example.com/references': '', 'meta.helm.sh/release-name': 'a' }],
        slip('error', 'apps.cozystack.io/reference', 'apps.cozystack.io/references'),
        slip('error', 'app.cozystack.io/createDefaults', 'apps.cozystack.io/create-defaults'),
        slip('warning', 'release.cozystack.io/helm-instal-timeout', 'release.cozystack.io/helm-install-timeout'),
        [{ 'apps.cozystack.io/colour': '' }, [`warning ${key('apps.cozystack.io/colour')}`, /newer Cozystack/]],
        [
          { 'apps.cozystack.io/references': '[' },
          [`error ${key('apps.cozystack.io/references')}`, /cannot be written/],
        ],
        [
          { 'apps.cozystack.io/short-names': 'postgres' },
          [`warning ${key('apps.cozystack.io/short-names')}`, /for Postgres/],
        ],
        [
          { 'apps.cozystack.io/references': [] },
          [`error ${key('apps.cozystack.io/references')}`, /string, not a list/],
        ],
      ],
    );
    cases(withRelease, [
      [{ prefix: 'postgres-' }, ['warning spec.release.prefix', /definition postgres has the prefix/]],
      [{ prefix: 'a'.repeat(53) }, ['error spec.release.prefix', /no room for a name/]],
      [{ waitStrategy: 'poler' }, ['error spec.release.waitStrategy', /mean "poller"/]],
      [{ healthCheckExpr: [] }, ['warning spec.release.healthCheckExpr', /mean "healthCheckExprs"/]],
      [{ chartRef: { kind: 'HelmChart' } }, ['error spec.release.chartRef.name', /is missing/]],
      [
        { labels: { a: '-', b: 1 } },
        ['error spec.release.labels.b', /must be a string/],
        ['error spec.release.labels.a', /"a"/],
      ],
    ]);

    it('finds a rival, but not in the version that it replaces', async () => {
      const postgres = structuredClone(ownDefinition('postgres'));
      expectFindings(await check(postgres), []);
      postgres.metadata.name = 'other';
      expectFindings(await check(postgres), [['error spec.application.kind', /postgres has the kind Postgres too/]]);
    });
  });

  it('reports every independent mistake in one go', async () => {
    const schema = {
      ...object({ a: { type: 'text' }, b: { ...integer, default: '3' } }),
      'x-cozystack-name': { maxLenght: 3 },
      [RULES]: [{ rule: 'self.c' }],
    };
    const source = definition('Shop', JSON.stringify(schema).replace('{', '{"type": "object",'), {
      'release.cozystack.io/helm-install-timeout': 'long',
      'release.cozystack.io/helm-server-side-apply': 'yes',
      'apps.cozystack.io/references': '[{"path": "", "kind": "tenant"}, {"path": "b", "kind": "Tenant"}]',
    });
    source.spec.application.plural = 'Shops';
    expect((await check(source)).map(({ path, within }) => placeText(within ?? path.slice(2)))).to.have.members([
      'plural',
      'release.cozystack.io/helm-install-timeout',
      'release.cozystack.io/helm-server-side-apply',
      'type',
      'properties.a.type',
      'properties.b.default',
      'x-cozystack-name.maxLenght',
      `${RULES}[0].rule`,
      '[0].path',
      '[0].kind',
      '[1].path',
    ]);
  });

  it('passes the examples', async () => {
    for (const source of PLATFORM) expectFindings(await check(source), []);
    for (const [name, file] of [
      ['postgres', 'create-defaults/storage-class'],
      ['kubernetes-nodes', 'create-defaults/pools-from-forms'],
      ['tenant', 'columns/tenant'],
    ] as const) {
      const [{ metadata }]: any = decodeYamlDocuments(
        readFileSync(new URL(`../../../examples/${file}.yaml`, import.meta.url), 'utf8'),
      );
      expectFindings(await check({ ...ownDefinition(name), metadata: { name, ...metadata } }), []);
    }
  });

  describe('gives way to other work', () => {
    const names = Array.from({ length: 20 }, (_, i) => `missing${i}`);
    const sources = {
      required: definition('Shop', { ...object({ a: string }), required: names }),
      rules: definition('Shop', { ...object({ a: string }), [RULES]: names.map((name) => ({ rule: `self.${name}` })) }),
      references: withAnnotation(
        'references',
        names.map((path) => ({ path, kind: 'Shop' })),
      ),
      defaults: withAnnotation(
        'create-defaults',
        names.map((path) => ({ path, from: '_cluster.a' })),
      ),
      columns: withAnnotation(
        'printer-columns',
        names.map((name) => ({ name, type: 'string', jsonPath: `.${name}` })),
      ),
    };
    for (const [list, source] of Object.entries(sources)) {
      it(`within a long list of ${list}`, async () => {
        const turnsTaken = async (one) => {
          const original = Object.getOwnPropertyDescriptors(Turn.prototype);
          let turns = 0;
          Object.defineProperties(Turn.prototype, {
            isOver: { get: () => true },
            next: { value: async () => turns++ },
          });
          await check(one).finally(() => Object.defineProperties(Turn.prototype, original));
          return turns;
        };
        const { properties } = JSON.parse((source as any).spec.application.openAPISchema);
        const without = await turnsTaken(definition('Shop', object(properties)));
        expect((await turnsTaken(source)) - without).to.be.at.least(names.length);
      });
    }
  });

  it('stops reading a list after 100 mistakes', async () => {
    const fields = Array.from({ length: 500 }, (_, i) => ({ jsonPath: `.spec.missing${i}` }));
    expect(await check(withAnnotation('selectable-fields', fields))).to.have.length(100);
  });

  it('lets no control character into a message', async () => {
    const [{ message }] = await check(definition('Shop', object({ 'a\n\x1b[2J': { ...integer, default: '' } })));
    expect(message)
      .to.include('spec.a\\u000a\\u001b[2J')
      .and.not.match(/\p{Cc}/u);
  });

  it('repeats nothing that the resolver reports', async () => {
    const schema = { ...object({ a: { type: 'text' }, b: { ...integer, default: '' } }), [RULES]: [{ rule: '(' }] };
    const source = definition('Shop', schema);
    const { problems } = new DefinitionResolver(RELEASE_FLAGS).resolve([source]);
    expectFindings((await new PlatformChecker().check([source], problems)).get(source)!, [
      ['error properties.b.default', /spec.b/],
      [`error ${RULES}[0].rule`, /Syntax error/],
    ]);
  });

  it('has an error wherever the resolver has a problem, and never throws, whatever a definition holds', async () => {
    const schema = {
      ...object({ ...FIELDS, n: { ...integer, default: 1, minimum: 0, enum: [1], [RULES]: [{ rule: 'self > 0' }] } }),
      required: ['n'],
      'x-cozystack-name': { maxLength: 9 },
    };
    const parts = {
      schema,
      references: [{ path: 'db.name', kind: 'Postgres' }],
      'create-defaults': [{ path: 'replicas', value: 1, when: 'true' }],
      'printer-columns': [{ name: 'A', type: 'string', jsonPath: '.spec.n' }],
      'selectable-fields': [{ jsonPath: '.spec.n' }],
      rest: withRelease({ labels: { a: 'b' }, healthCheckExprs: [{ apiVersion: 'v1', kind: 'A', current: 'true' }] }),
    };
    const placesIn = (value): string[][] =>
      Object.entries(typeof value === 'object' ? value : {}).flatMap(([key, member]) => [
        [key],
        ...placesIn(member).map((place) => [key, ...place]),
      ]);
    const odd = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom('constructor', '__proto__', '', { $ref: '#' }));
    const property = fc.asyncProperty(fc.constantFrom(...placesIn(parts)), odd, async (place, value) => {
      const copy: any = structuredClone(parts);
      place.slice(0, -1).reduce((parent, key) => parent[key], copy)[place.at(-1)!] = value;
      const { schema, rest: source, ...lists } = copy;
      if (place[0] !== 'rest') {
        source.spec.application.openAPISchema = JSON.stringify(schema);
        for (const key in lists) source.metadata.annotations[`apps.cozystack.io/${key}`] = JSON.stringify(lists[key]);
      }
      const findings = await checkDefinition(source, [...PLATFORM, value as any]);
      compareDefinitions(source, parts.rest);
      compareDefinitions(parts.rest, source);
      if (findings.some(({ severity }) => severity === 'error')) return;
      // The cluster drops a null before the server sees it.
      const stored = JSON.parse(JSON.stringify(source, (_, member) => member ?? undefined));
      expect(new DefinitionResolver(RELEASE_FLAGS).resolve([stored]).problems).to.eql([]);
    });
    await fc.assert(property, { seed: 1, numRuns: 150 });
  });
});

describe("doctor's check of the definitions", () => {
  it('fails for an error and warns of a warning, and says nothing twice', async () => {
    const shop = definition('Shop', object({ count: { ...integer, default: 'three' } }), {
      'apps.cozystack.io/printer-columns': '[{}]',
      'apps.cozystack.io/colour': 'red',
    });
    const sources = [shop, definition('Wreck', '{')].map((one, i) => ({
      ...one,
      metadata: { ...one.metadata, uid: `${i}` },
    }));
    const resolved = { sources, ...new DefinitionResolver(RELEASE_FLAGS).resolve(sources) };
    const results = await checkDefinitions({ resolved, features: { groups: ['apps.cozystack.io'] } } as any);
    expect(results.map(({ status, subject, message }) => `${status} ${subject}: ${message.slice(0, 25)}`)).to.eql([
      'warning ApplicationDefinition shop: apps.cozystack.io/printer',
      'failed ApplicationDefinition wreck: creates and updates are r',
      'warning ApplicationDefinition shop: this server does not know',
      'failed ApplicationDefinition shop: the default of spec.count',
    ]);
  });
});
