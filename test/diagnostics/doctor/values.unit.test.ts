import { expect } from 'chai';
import fc from 'fast-check';
import { readFlags } from '../../../cmd/serve/parse-flags.js';
import { checkValues } from '../../../diagnostics/doctor/checks/values/check.js';
import { parseDefinition } from '../../../registry/apps/definitions/definition.js';
import { PlatformValues } from '../../../registry/apps/platform-defaults/values.js';
import { standaloneStore } from '../../../registry/apps/standalone.js';
import { MemoryStorage } from '../../../registry/generic/storage/memory.js';
import { ownDefinition } from '../../support/objects.js';

const FLAGS = readFlags({}, {});
const FILE = 'application-defaults.yaml';
const SECRET = 'Secret cozy-system/cozystack-values';

function kind(name: Parameters<typeof ownDefinition>[0], rules?: object[]) {
  const source = structuredClone(ownDefinition(name));
  source.metadata.annotations = {
    'apps.cozystack.io/short-names': name === 'postgres' ? 'pg' : '',
    ...(rules && { 'apps.cozystack.io/create-defaults': JSON.stringify(rules) }),
  };
  return parseDefinition(source, FLAGS);
}

const KINDS = [kind('kubernetes-nodes'), kind('postgres'), kind('tenant')];

function secret(keys: Record<string, string | Buffer>) {
  const entries = Object.entries({ 'values.yaml': '_cluster: {}', ...keys });
  return new PlatformValues(
    Object.fromEntries(entries.map(([key, text]) => [key, Buffer.from(text).toString('base64')])),
  );
}

/** Each problem as one line. No test's value may show in it, or in its cure. */
async function problems(keys: Parameters<typeof secret>[0], { applicationDefaults = true, definitions = KINDS } = {}) {
  const context = { readValues: async () => secret(keys), definitions, features: { applicationDefaults } };
  const results = await checkValues(context as any);
  expect(JSON.stringify(results)).not.to.contain('s3cr3t');
  return results
    .filter(({ status }) => status !== 'ok')
    .map(({ status, subject, message }) => `${status} ${subject}: ${message}`);
}

function expectLines(lines: string[], ...patterns: RegExp[]) {
  expect(lines, lines.join('\n')).to.have.length(patterns.length);
  patterns.forEach((pattern, index) => expect(lines[index]).to.match(pattern));
}

describe("the check of the platform's Secret", () => {
  describe('under _cluster', () => {
    const section = (settings: string) => `{worker-image: {${settings}}}`;
    const CASES: [string, ...RegExp[]][] = [
      [section('catalog: "true", factory-url: "https://s3cr3t:8443/a", installer-repository: "s3cr3t:5000/i"')],
      ['{Worker-Image: {CATALOG: yes, Factory-URL: "http://s3cr3t", installer-repository: ""}}'],
      ['{worker-image: null, root-host: s3cr3t, worker-count: 3, images: {catalog: s3cr3t}}'],
      [section('catalog: False, factory-url: null')],
      [
        section('factoryURL: s3cr3t'),
        /^warning _cluster.worker-image.factoryURL in values.yaml: .*mean "factory-url"\?$/,
      ],
      [
        section('"factory-url:https://s3cr3t"'),
        /worker-image in values.yaml: has an unknown key with no value.*"factory-url"/,
      ],
      ['{worker-image: {catalog: true}, worker-image: {}}', /_cluster.worker-image in values.yaml: is given twice/],
      ['{}\nworker-image: {catalog: true}', /^warning worker-image in values.yaml: .*indent it under _cluster/],
      ['{}\n---\n_cluster: {}', /second YAML document/],
      [section('catalog: "True"'), /^warning _cluster.worker-image.catalog .* counts as false/],
      [section('catalog: "yes"'), /catalog .* neither true nor false/],
      [section('catalog: 1'), /catalog .* neither true nor false/],
      [section('catalog: "true "'), /catalog .* a space or a line break/],
      [section('catalog: "true", Catalog: "false"'), /catalog .* more than once/],
      [section('factory-url: s3cr3t.example'), /factory-url .* no URL/],
      [section('factory-url: "https:s3cr3t.example"'), /factory-url .* no URL/],
      [section('factory-url: "ftp://s3cr3t.example"'), /factory-url .* no URL/],
      [section('factory-url: "https://s3cr3t.example\\n"'), /factory-url .* a space or a line break/],
      [section('installer-repository: "oci://s3cr3t/i"'), /installer-repository .* has a scheme/],
      ['{workerImage: {catalog: s3cr3t}}', /^warning _cluster.workerImage in values.yaml: .*mean "worker-image"\?$/],
      ['{worker-image.catalog: s3cr3t}', /worker-image.catalog .*mean "worker-image"/],
      ['{talos: {catalog: true, factory-url: s3cr3t}}', /_cluster.talos .*mean "worker-image"/],
      ['{worker-image: null, factory-url: s3cr3t}', /_cluster.factory-url .*indent it under worker-image/],
      [section('catalog: [s3cr3t]'), /^failed .*catalog is not a string, so creates of KubernetesNodes get 500$/],
    ];
    for (const [cluster, ...patterns] of CASES) {
      it(`${patterns.length ? 'reports' : 'accepts'} ${cluster}`, async () =>
        expectLines(await problems({ 'values.yaml': `_cluster: ${cluster}` }), ...patterns));
    }
  });

  describe("in a definition's rules", () => {
    const CASES: [Parameters<typeof kind>[0], string, string, ...RegExp[]][] = [
      ['postgres', 'storage-class', '{storage-class: ""}'],
      [
        'postgres',
        'storage-class',
        '{storageClass: s3cr3t}',
        /^warning rule for note of Postgres: .*mean "storageClass"\?$/,
      ],
      [
        'postgres',
        'storage.class',
        '{storage: {clas: s3cr3t}}',
        /_cluster.storage has no key class; did you mean "clas"/,
      ],
      ['postgres', 'storage.class', '{storage: null}', /_cluster.storage has no key class$/],
      ['postgres', 'storage.class', '{storage: s3cr3t}', /^failed .* not a map, so creates of Postgres get 500$/],
      ['postgres', 'zone', '{"zone:s3cr3t": null}', /no key zone; .* "zone\.\.\."/],
      ['kubernetes-nodes', 'worker-image.factory-url', '{Worker-Image: {Factory-URL: "https://s3cr3t"}}'],
      ['kubernetes-nodes', 'worker-image.factory-url', '{}', /_cluster has no key worker-image$/],
      ['kubernetes-nodes', 'worker-image.mirror', '{worker-image: {mirror: s3cr3t}}'],
    ];
    for (const [name, from, cluster, ...patterns] of CASES) {
      it(`${patterns.length ? 'reports' : 'accepts'} ${from} for ${cluster}`, async () => {
        const definitions = [kind(name, [{ path: 'note', from: `_cluster.${from}` }])];
        expectLines(await problems({ 'values.yaml': `_cluster: ${cluster}` }, { definitions }), ...patterns);
      });
    }
  });

  describe(`in ${FILE}`, () => {
    const CASES: [string, ...RegExp[]][] = [
      [''],
      ['postgreses: {storageClass: s3cr3t, resources: {cpu: 2}, users: {ana: {password: s3cr3t}}}'],
      ['kubernetesnodeses: {osImage: {builtin: {}}, substrate: s3cr3t, talos: {registryMirrors: {a: null}}}'],
      ...['Postgres', 'postgres', 'pg', 'postgresses', 'postgreses.apps.cozystack.io'].map((key): [string, RegExp] => [
        `${key}: {size: s3cr3t}`,
        /^warning .*: is the plural of no kind, .*did you mean "postgreses"\?$/,
      ]),
      ['ants: {}', /^warning ants in application-defaults.yaml: .* so it sets nothing$/],
      ['postgreses: {storageclass: s3cr3t}', /^warning postgreses.storageclass in .*mean "storageClass"\?$/],
      ['postgreses: {users: {ana: {pasword: s3cr3t}}}', /postgreses.users.ana.pasword .*mean "password"/],
      ['postgreses: {databases: [{name: a, ownr: s3cr3t}]}', /databases\[0\].ownr .*mean "owner"/],
      ['postgreses: {storageClass:s3cr3t}', /^warning postgreses in .*no value.*mean "storageClass"/],
      ['postgreses: {resources: {cpu: 1,s3cr3t.example}}', /^warning postgreses.resources in .*no value/],
      ['postgreses: {spec: {size: s3cr3t}}', /postgreses.spec .*right under postgreses$/],
      ['postgreses: {resources: {cpu: null}}', /^warning postgreses.resources.cpu .* is null, so it sets nothing/],
      ['kubernetesnodeses: {osImage: }', /^warning kubernetesnodeses.osImage .* is null/],
      ['{postgreses: {},s3cr3t}', /^warning top-level in .*no value/],
      ['postgreses:', /^warning postgreses in .* is null/],
      [
        'postgreses: {replicas: s3cr3t}',
        /^failed postgreses in .*replicas does not fit .* creates of Postgres get 500$/,
      ],
      ['kubernetesnodeses: {talos: {version: 1}}', /^failed .*talos.version .* creates of KubernetesNodes get 500$/],
      ['postgreses: [s3cr3t]', /^failed .*postgreses is not a map, so creates of Postgres get 500$/],
      ['postgreses: {size: 1, size: s3cr3t}', /^failed .*size is given twice/],
      ['postgreses: [s3cr3t', /^failed application-defaults.yaml: .* YAML .*creates of every kind get 500$/],
    ];
    for (const [text, ...patterns] of CASES) {
      it(`${patterns.length ? 'reports' : 'accepts'} ${text || 'an empty file'}, and only warns with the flag off`, async () => {
        const on = await problems({ [FILE]: text });
        expectLines(on, ...patterns);
        const [flag, ...off] = await problems({ [FILE]: text }, { applicationDefaults: false });
        expect(flag).to.match(/^warning flag --application-defaults: is off/);
        const asWarning = (line: string) =>
          line
            .replace(/^failed/, 'warning')
            .replace(/(creates of .*) get 500/, 'with --application-defaults $1 would get 500');
        expect(off).to.deep.equal(on.map(asWarning));
      });
    }

    it('reads a file that Windows has saved', async () => {
      const text = 'postgreses:\n  sise: 1\n';
      const saved = Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le');
      expectLines(await problems({ [FILE]: saved }), /sise .*mean "size"/);
    });

    it('calls no plural unknown while no definition is known', async () =>
      expectLines(await problems({ [FILE]: 'postgreses: {}' }, { definitions: [] })));

    it('shows what fails first, and at most twenty problems', async () => {
      const unknown = Array.from({ length: 5000 }, (_, i) => `kind${i}: {}\n`).join('');
      const lines = await problems({ [FILE]: `${unknown}postgreses: {replicas: s3cr3t}` });
      expect(lines).to.have.length(21);
      expect(lines[0]).to.match(/^failed postgreses/);
      expect(lines[20]).to.contain('more problems than the 20');
    });
  });

  for (const key of ['application-defaults.yml', 'applicationDefaults', 'defaults.yaml', 'aplication-defualts.yaml']) {
    it(`suggests ${FILE} for ${key}`, async () =>
      expectLines(
        await problems({ [key]: 's3cr3t', 'notes.yaml': '' }),
        new RegExp(`^warning key ${key} .*mean "${FILE}"`),
      ));
  }

  it('fails for a broken values.yaml only the kinds that still have rules', async () => {
    const definitions = [KINDS[0], kind('postgres', [{ path: 'size', from: '_cluster.size' }])];
    const keys = { 'values.yaml': '[s3cr3t', [FILE]: 'postgreses: {size: 1Gi}' };
    const failure = (kinds: string) => new RegExp(`^failed ${SECRET}: values.yaml .* creates of ${kinds} get 500$`);
    expectLines(await problems(keys, { definitions }), failure('KubernetesNodes'));
    expectLines(
      await problems(keys, { definitions, applicationDefaults: false }),
      failure('KubernetesNodes, Postgres'),
      /is off/,
    );
    expectLines(await problems(keys, { definitions: definitions.slice(1) }), /^warning .*not valid YAML \(line \d\)$/);
  });

  it('fails exactly the kinds whose create gets a 500, and quotes no value, whatever the Secret holds', async () => {
    const definitions = [KINDS[0], kind('postgres', [{ path: 'replicas', from: '_cluster.replicas' }]), KINDS[2]];
    const leaf = fc.constantFrom<unknown>('s3cr3t', 'https://s3cr3t', 3, true, null, ['s3cr3t'], {});
    const some = (members: Record<string, fc.Arbitrary<unknown>>) =>
      fc.oneof({ weight: 6, arbitrary: fc.record(members, { requiredKeys: [] }) }, { weight: 1, arbitrary: leaf });
    const text = (content: fc.Arbitrary<unknown>) =>
      fc.oneof(
        { weight: 6, arbitrary: content.map((one) => JSON.stringify(one)) },
        { weight: 1, arbitrary: fc.constant('[s3cr3t') },
      );
    const keys = fc.record({
      'values.yaml': text(
        some({ _cluster: some({ replicas: leaf, 'worker-image': some({ catalog: leaf, url: leaf }) }) }),
      ),
      [FILE]: text(
        some({
          kubernetesnodeses: some({ osImage: leaf, talos: some({ imageFactoryURL: leaf, installerRepository: leaf }) }),
          postgreses: some({ replicas: leaf, sise: leaf }),
          tenants: some({ host: leaf }),
        }),
      ),
    });

    async function gets500(definition, values: PlatformValues, applicationDefaults: boolean) {
      const parts = {
        storage: new MemoryStorage(),
        readValues: async () => values,
        policy: { ...FLAGS, applicationDefaults },
      };
      const user = { username: 'ana', groups: [] };
      const context = {
        user,
        namespace: 'tenant-root',
        signal: new AbortController().signal,
        warn() {},
        annotate() {},
      };
      const body = { bytes: Buffer.from('{"metadata":{"name":"a"},"spec":{}}'), format: 'json' };
      const options = { dryRun: true, fieldManager: 'test', fieldValidation: 'Warn', stated: {} };
      try {
        await standaloneStore(definition, parts as any).write(context as any, { verb: 'create', body, options } as any);
        return false;
      } catch (error: any) {
        expect(error.code, error.message).to.equal(500);
        return true;
      }
    }

    const property = fc.asyncProperty(keys, fc.boolean(), async (content, applicationDefaults) => {
      const failed = (await problems(content, { definitions, applicationDefaults })).filter((line) =>
        line.startsWith('failed'),
      );
      for (const definition of definitions) {
        const named = new RegExp(`creates of (every kind|.*${definition.kind}.*) get 500$`);
        expect(
          failed.some((line) => named.test(line)),
          definition.kind,
        ).to.equal(await gets500(definition, secret(content), applicationDefaults));
      }
    });
    await fc.assert(property, { seed: 15, numRuns: 300 });
  });
});
