import { expect } from 'chai';
import { HostUnreachable } from '../../../../client/errors.js';
import { PlatformValues } from '../../../../registry/apps/platform-defaults/values.js';
import { definition, ownDefinition } from '../../../support/objects.js';
import { platformValues } from '../../../support/platform-values.js';
import { failureOf, offlineKind } from '../offline-kind.js';

const IMAGE = { 'worker-image': { catalog: 'true', 'factory-url': 'https://old', 'installer-repository': 'old/i' } };

function kindWith(name: 'postgres' | 'kubernetes-nodes', text: unknown, cluster = {}) {
  const kind = offlineKind(ownDefinition(name));
  kind.values = platformValues(cluster, text);
  return kind;
}

describe('application-defaults.yaml', () => {
  const FILLS = [
    [
      'postgreses: {size: 20Gi, resources: {cpu: 2}}',
      { resources: { memory: '1Gi' } },
      ['resources.cpu', 'size'],
      { size: '20Gi', resources: { cpu: 2, memory: '1Gi' } },
    ],
    [
      'postgreses: {size: 20Gi, storageClass: fast}',
      { size: null, storageClass: '' },
      ['size'],
      { size: '20Gi', storageClass: '' },
    ],
    ['postgreses: {users: {ops: {}}}', {}, ['users'], { users: { ops: { replication: false } } }],
    ['postgreses: {users: {ops: {}}}', { users: {} }, undefined, { users: {} }],
    [
      'postgreses: {databases: [{name: app}], extra: {a: 1}}',
      {},
      ['databases', 'extra'],
      { databases: [{ name: 'app' }], extra: { a: 1 } },
    ],
    ['postgreses: {external: false, size: null, resources: {}}', {}, ['external'], { external: false }],
    ['postgreses:\nredises: [broken]', {}, undefined, {}],
    ['\ufeff---\r\n# saved on Windows\r\npostgreses:\r\n  replicas: 3\r\n---\r\n', {}, ['replicas'], { replicas: 3 }],
    ['postgreses: {stray.example}', {}, undefined, {}],
    [' \n', {}, undefined, {}],
    [undefined, {}, undefined, {}],
  ];
  for (const [text, spec, paths, stored] of FILLS) {
    it(`fills ${JSON.stringify(spec)} from ${JSON.stringify(text)}`, async () => {
      const kind = kindWith('postgres', text);
      expect((await kind.create(spec)).status.platformDefaults).to.eql(paths);
      expect(await kind.stored()).to.eql(stored);
      expect(kind.warnings.join()).not.to.include('unknown field');
    });
  }

  const REFUSED = [
    ['postgreses: [s3cr3t', 'not valid YAML'],
    ['- s3cr3t', 'the document is not a map'],
    ['postgreses: {}\n---\nredises: {a: s3cr3t}', 'several YAML documents'],
    ['postgreses: s3cr3t', 'postgreses is not a map'],
    ['postgreses: {size: 1}\npostgreses: {replicas: 1}', 'postgreses is given twice'],
    ['postgreses: {resources.cpu: s3cr3t}', 'write postgreses.resources.cpu as nested keys'],
    ['postgreses: {url:https://s3cr3t.example: 1}', 'write postgreses.url... as nested keys'],
    ['postgreses: {_cluster: s3cr3t}', 'reserved'],
    ['postgreses: {replicas: s3cr3t}', 'replicas does not fit the schema'],
    ['postgreses: {resources: s3cr3t}', 'resources does not fit the schema'],
    ['postgreses: {databases: [{owner: s3cr3t}]}', 'databases does not fit the schema'],
    [`postgreses: {${Array.from({ length: 257 }, (_, i) => `k${i}: 1`).join(', ')}}`, 'more than 256 fields'],
  ];
  for (const [text, why] of REFUSED) {
    it(`answers 500, even to a create that sets the field, when ${why}`, async () => {
      const kind = kindWith('postgres', text);
      const { code, message } = await failureOf(kind.create({ replicas: 3 }));
      expect([code, await kind.release()]).to.eql([500, undefined]);
      expect(message).to.include(why).and.not.include('s3cr3t');
    });
  }

  it('answers 503 for a kind without rules when the Secret cannot be read', async () => {
    const kind = kindWith('postgres', undefined);
    kind.values = new HostUnreachable('GET', 'reset', false);
    expect([(await failureOf(kind.create())).code, await kind.release()]).to.eql([503, undefined]);
  });

  it('needs no values.yaml for a kind without rules', async () => {
    const kind = kindWith('postgres', undefined);
    kind.values = new PlatformValues({ 'application-defaults.yaml': btoa('postgreses: {replicas: 3}') });
    expect((await kind.create()).spec.replicas).to.equal(3);
  });

  it('is not read without the flag', async () => {
    const kind = offlineKind(ownDefinition('postgres'), { applicationDefaults: false });
    kind.values = platformValues({}, 'postgreses: {replicas: 3}');
    await kind.create({});
    await kind.patch({ spec: { size: '1Gi' } });
    expect([await kind.stored(), await kind.states(), kind.reads]).to.eql([{ size: '1Gi' }, {}, 0]);
  });

  it('wins over a built-in rule, and leaves the others', async () => {
    const kind = kindWith('kubernetes-nodes', 'kubernetesnodeses: {osImage: {}, talos: {imageFactoryURL: new}}', IMAGE);
    await kind.create();
    expect(await kind.stored()).to.eql({
      osImage: {},
      talos: { imageFactoryURL: 'new', installerRepository: 'old/i' },
    });
  });

  it("takes an atomic object whole, and follows the paths and the overSchemaDefault of the kind's rules", async () => {
    const pair = { type: 'object', properties: { a: { type: 'integer' }, b: { type: 'integer' } } };
    const properties = {
      atomic: { ...pair, 'x-kubernetes-map-type': 'atomic' },
      whole: pair,
      image: { default: 'stock' },
    };
    const rules = [
      { path: 'whole', value: { b: 9 } },
      { path: 'free.b', value: 9 },
      { path: 'image', value: 'declared', overSchemaDefault: true },
    ];
    const kind = offlineKind(
      definition('Box', { type: 'object', properties }, { 'apps.cozystack.io/create-defaults': JSON.stringify(rules) }),
    );
    kind.values = platformValues({}, { boxs: { atomic: { a: 1 }, whole: { a: 1 }, free: { a: 1 }, image: 'golden' } });
    const { status } = await kind.create({ atomic: { b: 2 }, image: 'stock' });
    expect(status.platformDefaults).to.eql(['free.a', 'free.b', 'image', 'whole']);
    expect(await kind.stored()).to.eql({ atomic: { b: 2 }, whole: { a: 1 }, free: { a: 1, b: 9 }, image: 'golden' });
  });
});
