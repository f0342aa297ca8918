import { expect } from 'chai';
import { APPLY_PATCH } from '../../support/cluster.js';
import { answer, databases } from './fixture.js';

describe('a manifest that names a default', () => {
  let t;
  beforeEach(async () => {
    t = await databases();
    await kubectl('apply -f -', t.object('a', { replicas: 3, users: { ann: { replication: true } } }));
  });

  async function kubectl(command, input?) {
    return (await t.cluster.mustKubectl([...command.split(' '), '-n', t.namespace], input)).stdout;
  }

  const generation = async () => (await t.release('a')).metadata.generation;
  const pinned = { replicas: 3, version: 'v18', external: false };

  for (const command of ['apply', 'apply --server-side', 'replace', 'replace --save-config']) {
    it(`pins it by kubectl ${command}, and lets go of it again`, async () => {
      await kubectl(`${command} -f -`, t.object('a', pinned));
      expect(await t.values('a')).to.deep.equal(pinned);
      await kubectl(`${command} -f -`, t.object('a', { replicas: 3 }));
      expect(await t.values('a')).to.deep.equal({ replicas: 3 });
    });
  }

  for (const command of ['apply', 'replace']) {
    it(`pins every default by kubectl ${command}, if it names them all`, async () => {
      const { spec } = await t.api.must('get', `${t.path}/a`);
      await kubectl(`${command} -f -`, t.object('a', spec));
      expect(await t.values('a')).to.deep.include({ version: 'v18', size: '10Gi', external: false });
    });
  }

  it('shows in the dry run of a server-side apply, by which Flux decides whether to apply', async () => {
    const apply = async (query) =>
      (await t.api.must('patch', `${t.path}/a?fieldManager=flux${query}`, t.object('a', pinned), APPLY_PATCH)).metadata;
    expect((await apply('&dryRun=All')).annotations).to.have.property('apps.cozystack.io/dry-run');
    const { annotations } = await apply('');
    expect(annotations).not.to.have.property('apps.cozystack.io/dry-run');
    expect((await apply('&dryRun=All')).annotations).to.deep.equal(annotations);
  });

  it('starts no upgrade when only its labels change', async () => {
    const { users } = await t.values('a');
    await kubectl('apply -f -', t.object('a', { replicas: 3, users }, { labels: { a: 'b' } }));
    expect(await generation()).to.equal(1);
  });

  it('does not pin it again in a later write that leaves the last-applied copy alone', async () => {
    await kubectl('apply -f -', t.object('a', pinned));
    await kubectl('patch postgres a --type=merge -p {"spec":{"version":null}}');
    await kubectl('label postgres a a=b');
    expect(await t.values('a')).to.deep.equal({ replicas: 3, external: false });
  });

  describe('is told from an object that was read and sent back', () => {
    for (const command of ['replace', 'apply']) {
      it(`by kubectl ${command}, which rewrites the last-applied copy`, async () => {
        await kubectl(`${command} -f -`, await kubectl('get postgres a -o yaml'));
        expect(await generation()).to.equal(1);
      });
    }

    it('without its resourceVersion', async () => {
      const read = await t.api.must('get', `${t.path}/a`);
      await kubectl('replace -f -', { ...read, metadata: { ...read.metadata, resourceVersion: undefined } });
      expect(await generation()).to.equal(1);
    });

    it('by a typed client, which leaves out zero values', async () => {
      const read = await t.api.must('get', `${t.path}/a`);
      const { external, storageClass, resources, databases, ...spec } = read.spec;
      answer(await t.api.put(`${t.path}/a`, { ...read, spec }), 200);
      expect(await generation()).to.equal(1);
    });

    it('with a stored field removed', async () => {
      const read = await t.api.must('get', `${t.path}/a`);
      answer(await t.api.put(`${t.path}/a`, { ...read, spec: { ...read.spec, replicas: undefined } }), 200);
      expect(await t.values('a')).to.have.keys('users');
    });
  });
});
