import { expect } from 'chai';
import { annotationBytes, MAX_ANNOTATION_BYTES } from '../../../../apis/meta/annotation-size.js';
import { RECORD_FORMAT } from '../../../../registry/backing/records.js';
import { APPLY_PATCH, inFreshNamespace, type TestCluster } from '../../../support/cluster.js';
import { application, appsPath, releasesPath } from '../../../support/objects.js';
import { ownedPaths } from './gadgets.js';
import { noise, noisyMap } from './incompressible.js';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

const users = (count: number) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`user${index}`, { replication: index % 2 === 0 }]));

describe('large specs', () => {
  let cluster: TestCluster;
  let namespace: string;
  inFreshNamespace((...given) => ([cluster, namespace] = given));

  const path = () => `${appsPath(namespace, 'postgreses')}/db`;
  const release = () => cluster.admin.must<any>('get', `${releasesPath(namespace)}/postgres-db`);
  const storedUsers = async () => Object.keys((await release()).spec.values.users);
  const kubectl = (spec: object, ...flags: string[]) =>
    cluster.kubectl(['apply', '-n', namespace, '-f', '-', ...flags], application('Postgres', 'db', spec));
  const apply = (manager: string, spec: object, metadata?: object) =>
    cluster.admin.patch<any>(
      `${path()}?fieldManager=${manager}`,
      application('Postgres', 'db', spec, metadata),
      APPLY_PATCH,
    );

  it("packs kubectl's copy when it and the owners do not both fit, and kubectl still prunes by it", async () => {
    expect(await kubectl({ users: users(7800) })).to.include({ status: 0, stderr: '' });
    expect((await release()).metadata.annotations).to.have.property(RECORD_FORMAT.packedLastAppliedKey);
    const { metadata } = await cluster.admin.must<any>('get', path());
    expect(Object.keys(metadata.annotations)).to.deep.equal([LAST_APPLIED]);
    expect(JSON.parse(metadata.annotations[LAST_APPLIED]).spec.users).to.deep.equal(users(7800));

    expect(await kubectl({ users: users(2) })).to.include({ status: 0, stderr: '' });
    expect(await storedUsers()).to.have.length(2);
    expect((await release()).metadata.annotations).to.not.have.property(RECORD_FORMAT.packedLastAppliedKey);
  });

  it('names the limit and the way out when the copy is too large, and that way works', async () => {
    const refused = await kubectl({ users: users(12_000) });
    expect(refused.stderr).to.match(/262144 bytes.*would be \d+.*--server-side/);
    expect((await cluster.admin.must<any>('get', releasesPath(namespace))).items).to.be.empty;
    expect(await kubectl({ users: users(12_000) }, '--server-side')).to.include({ status: 0, stderr: '' });
    expect(await storedUsers()).to.have.length(12_000);
  });

  it('keeps ownership at a coarser grain, with a warning, when it does not fit', async () => {
    const many = noisyMap(5000, { replication: true });
    const [first] = Object.keys(many) as [string];
    const created = await apply('one', { users: many });
    expect(created.warnings.join()).to.include('coarser grain');
    const again = await apply('one', { users: many });
    expect(again.body.metadata).to.deep.equal(created.body.metadata);

    expect((await apply('two', { users: { [first]: { replication: false } } })).code).to.equal(409);
    expect((await apply('two', { users: { ann: {} } })).code).to.equal(200);
    const shrunk = await apply('one', { users: { [first]: { replication: true } } });
    expect(await storedUsers()).to.have.members([first, 'ann']);
    expect(shrunk.warnings).to.be.empty;
    expect(ownedPaths(shrunk.body).one).to.include(`spec.users.${first}`);
  });

  it('accepts annotations up to a few hundred bytes short of the limit', async () => {
    const annotations = { notes: noise(MAX_ANNOTATION_BYTES - 200) };
    const { code, body, text } = await apply('one', { users: users(500) }, { annotations });
    expect(code, text.slice(0, 500)).to.equal(201);
    expect(body.metadata.annotations).to.deep.equal(annotations);
    expect(annotationBytes((await release()).metadata.annotations)).to.be.at.most(MAX_ANNOTATION_BYTES);
  });

  it('names the limit when the host cannot store the object, and stores nothing', async () => {
    const { code, body } = await apply('one', { users: { ann: { password: noise(2_500_000) } } });
    expect(code, body.message).to.equal(413);
    expect(body.message).to.match(/\d+ bytes/);
    expect((await cluster.admin.must<any>('get', releasesPath(namespace))).items).to.be.empty;
  });
});
