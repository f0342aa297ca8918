import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { expect } from 'chai';
import { installManifests, readManifests } from '../../controlplane/manifests.js';
import { testCluster } from '../support/cluster.js';

const configMap = (name: string) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } });

describe('manifests', () => {
  let folder: string;
  beforeEach(() => (folder = fs.mkdtempSync(path.join(os.tmpdir(), 'cozy-manifests-'))));
  afterEach(() => fs.rmSync(folder, { recursive: true }));

  function write(name: string, content: string | object) {
    fs.writeFileSync(path.join(folder, name), typeof content === 'string' ? content : JSON.stringify(content));
  }

  it('reads YAML streams, JSON and lists, and skips other files', () => {
    write(
      'a.yaml',
      `---\n${JSON.stringify(configMap('one'))}\n---\n# nothing\n---\n${JSON.stringify(configMap('two'))}\n`,
    );
    write('b.json', { apiVersion: 'v1', kind: 'List', items: [configMap('three')] });
    write('README.md', '# Not a manifest: [');
    expect(readManifests(folder).map(({ object }) => object.metadata.name)).to.deep.equal(['one', 'two', 'three']);
  });

  for (const [content, cause] of [
    ['replicas: 3', 'needs an apiVersion and a kind'],
    ['apiVersion: v1\nkind: Secret', 'a Secret has no metadata.name'],
    ['a: 1\n b: [', 'line 2'],
  ]) {
    it(`names the file and the cause: ${cause}`, () => {
      write('bad.yaml', content);
      expect(() => readManifests(folder)).to.throw(new RegExp(`bad\\.yaml: .*${cause}`));
    });
  }

  it('refuses a folder that is empty or missing', () => {
    expect(() => readManifests(folder)).to.throw('holds no');
    expect(() => readManifests(`${folder}/missing`)).to.throw('no such file or folder');
  });

  it('installs an export of another cluster, its namespace first, and does so again', async () => {
    const { admin } = await testCluster();
    const metadata = { name: 'copy', namespace: 'exported', uid: 'abc', resourceVersion: '7', managedFields: [{}] };
    write('a.json', { ...configMap('copy'), metadata, data: { a: 'b' } });
    write('b.json', { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'exported' } });
    await installManifests(admin, readManifests(folder));
    await installManifests(admin, readManifests(folder));
    expect((await admin.must('get', '/api/v1/namespaces/exported/configmaps/copy')).data).to.deep.equal({ a: 'b' });
  });

  for (const [object, cause] of [
    [{ ...configMap('x'), kind: 'Gadget' }, 'cannot install Gadget x: the cluster serves no Gadget in v1'],
    [configMap('Not_A_Name'), 'metadata.name: Invalid value'],
  ] as const) {
    it(`names the file that the cluster refuses: ${cause}`, async () => {
      write('bad.json', object);
      const error = await installManifests((await testCluster()).admin, readManifests(folder)).catch((error) => error);
      expect(error.message).to.contain('bad.json: ').and.contain(cause);
    });
  }
});
