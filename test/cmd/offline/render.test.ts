import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'chai';
import { decodeYamlDocuments } from '../../../apis/codec/yaml-codec.js';
import { application, definition } from '../../support/objects.js';
import { list, PLATFORM, policy, VALUES, workspace } from './workspace.js';

const POOL = application('KubernetesNodes', 'k-a', { cluster: 'k' });
const DATABASE = application('Postgres', 'db', { replicas: 3 });

describe('render', () => {
  it('prints a YAML document for each release, with nothing that changes from run to run', async () => {
    const { run } = workspace({ 'apps.json': list([POOL, DATABASE]) });
    const { status, stdout } = await run([
      'render',
      'apps.json',
      '-n',
      'shop',
      ...PLATFORM,
      ...VALUES,
      '--helmrelease-interval=1h',
    ]);
    expect(status).to.equal(0);
    const [pool, database] = decodeYamlDocuments(stdout) as any[];
    expect(JSON.stringify(pool.spec.values)).to.include('factory.example.com');
    expect(database.metadata)
      .to.have.keys('name', 'namespace', 'labels', 'annotations')
      .and.include({ name: 'postgres-db', namespace: 'shop' });
    expect(database.metadata.annotations).to.have.keys('apps.cozystack.io/platform-defaults');
    expect(database.spec).to.deep.include({ interval: '1h0m0s', values: { replicas: 3 } });
  });

  it('prints the values of one application, after mutating policies and application defaults', async () => {
    const mutations = [
      {
        patchType: 'ApplyConfiguration',
        applyConfiguration: { expression: 'Object{spec: Object.spec{external: true}}' },
      },
    ];
    const stringData = { 'values.yaml': '{}', 'application-defaults.yaml': 'postgreses: {size: 20Gi}' };
    const { run } = workspace({
      'db.yaml':
        'apiVersion: apps.cozystack.io/v1alpha1\nkind: Postgres\nmetadata: {name: db}\nspec: {replicas: 9007199254740993}',
      'platform.json': list([
        ...policy('open', { mutations }, {}, 'MutatingAdmissionPolicy'),
        {
          apiVersion: 'v1',
          kind: 'Secret',
          metadata: { name: 'cozystack-values', namespace: 'cozy-system' },
          stringData,
        },
      ]),
    });
    const values = async (flag: string) =>
      (await run(['render', flag, 'db.yaml', ...PLATFORM, '--platform', 'platform.json', '--values-only'])).stdout;
    expect(await values('--application-defaults')).to.equal('external: true\nreplicas: 9007199254740993\nsize: 20Gi\n');
    expect(await values('--application-defaults=false')).to.equal('external: true\nreplicas: 9007199254740993\n');
  });

  it('prints nothing if one manifest is refused, or if Helm would get the values of several', async () => {
    const { run } = workspace({ 'bad.json': application('Postgres', 'bad', { replicas: 0 }), 'db.json': DATABASE });
    const refused = await run(['render', '.', ...PLATFORM]);
    expect(refused).to.include({ status: 1, stdout: '' });
    expect(refused.stderr).to.match(/^bad.json:8:5: error: /);
    expect(await run(['render', '.', ...PLATFORM, '--values-only'])).to.include({ status: 2, stdout: '' });
  });
});

describe('schemas', () => {
  it('writes a file for each kind, and exits with 1 for a broken definition', async () => {
    const { run, folder } = workspace({ 'broken.json': definition('Broken', '{') });
    const { status, stderr } = await run(['schemas', '--out', 'out', ...PLATFORM, '--platform', 'broken.json']);
    expect(status).to.equal(1);
    expect(stderr).to.include('No schema for the definition broken');
    const written = path.join(folder, 'out/apps.cozystack.io');
    expect(fs.readdirSync(written)).to.have.members(
      ['kubernetesnodes', 'postgres', 'tenant'].map((kind) => `${kind}_v1alpha1.json`),
    );
    const { properties } = JSON.parse(fs.readFileSync(path.join(written, 'postgres_v1alpha1.json'), 'utf8'));
    expect(properties.spec.properties.replicas).to.include({ type: 'integer', description: 'How many instances run.' });
  });
});
