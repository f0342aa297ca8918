import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { expect } from 'chai';
import { SERVER_USER, startCluster, type TestCluster } from '../../support/cluster.js';
import { application, appsPath } from '../../support/objects.js';
import { until } from '../../support/until.js';

const POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [
    {
      level: 'Request',
      verbs: ['create', 'update', 'patch', 'delete', 'deletecollection'],
      resources: [{ group: 'apps.cozystack.io' }, { group: 'helm.toolkit.fluxcd.io' }],
    },
  ],
};

/** More values than the main thread takes. */
const HEAVY = { users: Object.fromEntries(Array.from({ length: 5000 }, (_, i) => [`user${i}`, { password: 'x' }])) };

describe("the cluster's audit log", () => {
  let cluster: TestCluster;
  let folder: string;
  let apps: string;
  before(async function () {
    this.timeout(180_000);
    folder = fs.mkdtempSync(path.join(os.tmpdir(), 'audit-'));
    fs.writeFileSync(path.join(folder, 'policy'), JSON.stringify(POLICY));
    cluster = await startCluster({
      apiserverArgs: [`--audit-policy-file=${folder}/policy`, `--audit-log-path=${folder}/log`],
    });
    await cluster.server();
    apps = appsPath(await cluster.namespace(), 'postgreses');
  });
  after(async () => {
    await cluster?.stop();
    fs.rmSync(folder, { recursive: true });
  });

  /** The entry for a resource under an audit ID. The last line of the log may be half written. */
  const entry = (id: string, resource: string) =>
    until(`the entry for ${resource}`, () =>
      fs
        .readFileSync(path.join(folder, 'log'), 'utf8')
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line))
        .find(({ auditID, objectRef }) => auditID === id && objectRef.resource === resource),
    );

  it("has the caller of a create, and under the same ID the HelmRelease's name and values", async () => {
    await cluster.admin.must('post', apps, application('Postgres', 'db', { replicas: 3 }), { 'audit-id': 'mine' });
    const [asked, written] = [await entry('mine', 'postgreses'), await entry('mine', 'helmreleases')];
    expect([asked.user.username, asked.objectRef.name, asked.requestObject]).to.eql(['admin', undefined, undefined]);
    expect([written.user.username, written.objectRef.name]).to.eql([SERVER_USER, 'postgres-db']);
    expect(written.requestObject.spec.values).to.eql({ replicas: 3 });
  });

  for (const [name, spec] of Object.entries({ light: {}, heavy: HEAVY })) {
    it(`ties each write of a ${name} application to its request, by the ID that the cluster made`, async () => {
      const replies = [
        await cluster.admin.post(apps, application('Postgres', name, spec)),
        await cluster.admin.patch(`${apps}/${name}`, { spec: { replicas: 3 } }),
        await cluster.admin.delete(`${apps}/${name}`),
      ];
      const seen = [];
      for (const { headers } of replies) {
        const id = String(headers['audit-id']).split(',')[0]!;
        const [asked, written] = [await entry(id, 'postgreses'), await entry(id, 'helmreleases')];
        seen.push([asked.verb, asked.objectRef.name, asked.requestObject, written.verb]);
      }
      expect(seen).to.eql([
        ['create', undefined, undefined, 'create'],
        ['patch', name, undefined, 'update'],
        ['delete', name, undefined, 'delete'],
      ]);
    });
  }

  it('gets an ID of our own in place of one that is not short, printable ASCII', async () => {
    const { admin } = await cluster.server();
    for (const [index, given] of ['caf\xe9', 'a\tb', 'x'.repeat(129)].entries()) {
      const { headers } = await admin.post(apps, application('Postgres', `odd${index}`, {}), { 'audit-id': given });
      expect(headers['audit-id']).to.match(/^[0-9a-f-]{36}$/);
      expect((await entry(String(headers['audit-id']), 'helmreleases')).objectRef.name).to.equal(
        `postgres-odd${index}`,
      );
    }
  });
});
