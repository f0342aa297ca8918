import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import type { Reply } from '../../controlplane/api-client.js';
import { installObjects } from '../../controlplane/manifests.js';
import { LOOPBACK } from '../../controlplane/ports.js';
import { grantObjects } from '../../controlplane/rbac.js';
import { registerApiServices, type Replica } from '../../controlplane/replica.js';
import { SERVER_ACCOUNT } from '../../controlplane/server-account.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { COZYSTACK_ROLE } from '../../hack/generate/cozystack-account.js';
import { OWN_GROUPS } from '../../registry/groups.js';
import { SERVER_USER, startCluster, type TestCluster } from '../support/cluster.js';
import { application, appsPath, definition } from '../support/objects.js';
import { until } from '../support/until.js';
import { doctor, installStandIns, itServesAllGroups, scrape } from './installation.js';
import { acceptsConnections, LoopbackService } from './loopback-service.js';

const RBAC = 'rbac.authorization.k8s.io';
const SERVICE_URL = '/api/v1/namespaces/cozy-system/services/cozystack-api';

/** Gives the server's account what Cozystack's chart gives it, and nothing else. */
async function useCozystackPermissions({ admin }: TestCluster) {
  const { name } = SERVER_ACCOUNT;
  const binding = (kind: 'Role' | 'ClusterRole', role: string, namespace?: string) => ({
    apiVersion: `${RBAC}/v1`,
    kind: `${kind}Binding`,
    metadata: { name: `${name}:${role}`, ...(namespace && { namespace }) },
    roleRef: { apiGroup: RBAC, kind, name: role },
    subjects: [SERVER_ACCOUNT],
  });
  const rules = COZYSTACK_ROLE.map(({ resource, verbs }) => ({
    apiGroups: [resource.group],
    resources: [resource.plural],
    verbs: [...verbs],
  }));
  const { body } = await admin.get<any>(`/apis/${RBAC}/v1/clusterrolebindings`);
  for (const { metadata, subjects } of body.items) {
    if (!subjects?.some((subject: any) => subject.name === name)) continue;
    await admin.must('delete', `/apis/${RBAC}/v1/clusterrolebindings/${metadata.name}`);
  }
  await installObjects(admin, [
    ...grantObjects('cozystack-role', [SERVER_ACCOUNT], rules),
    binding('ClusterRole', 'system:auth-delegator'),
    binding('Role', 'extension-apiserver-authentication-reader', 'kube-system'),
    ...grantObjects(
      'tenantnamespaces-read',
      [{ kind: 'Group', name: 'system:authenticated' }],
      [{ apiGroups: ['core.cozystack.io'], resources: ['tenantnamespaces'], verbs: ['get', 'list', 'watch'] }],
    ),
  ]);
}

/** As client-go does: up to ten more tries, and only after an answer that names a time. */
async function honouringRetryAfter(send: () => Promise<Reply<any>>) {
  let reply = await send();
  for (let retries = 0; retries < 10 && reply.headers['retry-after']; retries++) {
    await sleep(Number(reply.headers['retry-after']) * 1000);
    reply = await send();
  }
  return reply;
}

describe("in place of the Go server, in Cozystack's own release", function () {
  this.timeout(180_000);
  const service = new LoopbackService();
  let cluster: TestCluster;
  let replicas: Replica[];

  /** With no probe a Pod is an endpoint as soon as it runs. Here that is when its port is bound, before any load. */
  async function startPod() {
    const env = { KUBERNETES_SERVICE_HOST: LOOPBACK, KUBERNETES_SERVICE_PORT: String(cluster.controlPlane.port) };
    const replica = await cluster.startServer({ env, ready: false });
    await replica.process.waitUntil('bound', () => acceptsConnections(replica.port));
    service.add(replica.port);
    return replica;
  }

  before(async () => {
    cluster = await startCluster();
    await Promise.all([useCozystackPermissions(cluster), installStandIns(cluster)]);
    replicas = [await startPod()];
    await replicas[0].whenReady();
    await registerApiServices(cluster.controlPlane, await service.start(), OWN_GROUPS);
  });

  after(async () => {
    service.stop();
    await cluster?.stop();
  });

  const mayServer = async (...question: string[]) =>
    (await cluster.kubectl(['auth', 'can-i', `--as=${SERVER_USER}`, ...question])).status === 0;

  describe("under the Go server's permissions alone", () => {
    itServesAllGroups(() => cluster);

    it('has had none of its optional permissions', async () => {
      expect(await mayServer('create', 'events')).to.equal(false);
      expect(await mayServer('patch', 'apiservices/v1alpha1.apps.cozystack.io')).to.equal(false);
    });

    it('serves a new kind, and says that discovery will lag', async () => {
      await cluster.define(definition('Widget'));
      await until('the kind', () => cluster.admin.must('get', appsPath('default', 'widgets')));
      await until('the log line', () => replicas[0].log().includes('cannot annotate the APIService'));
    });

    it('passes the doctor, who names what the extras would add', async () => {
      const { status, stdout } = await doctor(cluster, `--as=${SERVER_USER}`);
      expect(status, stdout).to.equal(0);
      expect(stdout).to.contain('events').and.contain('apiservices');
    });
  });

  describe('in a rollout with no probe', () => {
    it('fails no client that honours Retry-After', async () => {
      replicas.push(await startPod());
      await replicas[1].whenReady();
      const url = appsPath(await cluster.namespace('tenant'), 'postgreses');
      const { admin } = cluster;
      const failures: string[] = [];
      let rounds = 0;
      let rolling = true;

      async function work(name: string) {
        const steps: [string, number, () => Promise<Reply<any>>][] = [
          ['create', 201, () => admin.post(url, application('Postgres', name, {}))],
          ['patch', 200, () => admin.patch(`${url}/${name}`, { spec: { replicas: 3 } })],
          ['get', 200, () => admin.get(`${url}/${name}`)],
          ['list', 200, () => admin.get(url)],
          ['options', 200, () => admin.get('/apis/core.cozystack.io/v1alpha1/namespaces/default/options/appkind')],
          ['policies', 200, () => admin.get('/apis/sdn.cozystack.io/v1alpha1/securitygroups')],
          ['delete', 200, () => admin.delete(`${url}/${name}`)],
        ];
        for (; rolling && failures.length === 0; rounds++) {
          for (const [step, code, send] of steps) {
            const reply = await honouringRetryAfter(send);
            if (reply.code !== code) failures.push(`${step}: ${reply.code} ${reply.text}`);
          }
          await sleep(100);
        }
      }
      const moreRounds = async (count: number) => {
        const goal = rounds + count;
        await until('the clients to get on', () => rounds >= goal || failures.length, 90);
      };
      const clients = ['a', 'b', 'c'].map(work);

      const old = replicas;
      try {
        await moreRounds(3);
        const stopped: Promise<void>[] = [];
        replicas = [];
        for (const replica of old) {
          // The Deployment stops an old Pod as soon as a new one runs.
          const started = await startPod();
          replicas.push(started);
          // The signal comes before the news of it has reached kube-proxy.
          stopped.push(replica.stop());
          await sleep(200);
          service.endpoints.delete(replica.port);
          // On a change of endpoints kube-apiserver checks at once that the group is available. This has the same effect.
          await admin.must('patch', SERVICE_URL, {
            metadata: { annotations: { endpoints: [...service.endpoints].join() } },
          });
          // The next Pod takes seconds to be scheduled and started. If all were loading at once, for longer than that
          // check waits, kube-apiserver would refuse every request, with no Retry-After.
          await started.whenReady();
        }
        await Promise.all(stopped);
        await moreRounds(6);
      } finally {
        rolling = false;
        await Promise.all(clients);
      }
      expect(failures).to.deep.equal([]);
      expect(old.map(({ process }) => process.exitCode)).to.deep.equal([0, 0]);
    });
  });

  describe('with the extras', () => {
    const apply = async (...args: string[]) => {
      const manifest = packageFile('deploy/cozystack-extras.yaml');
      const { status, stderr } = await cluster.kubectl(['apply', '--server-side', '-f', manifest, ...args]);
      expect(status, stderr).to.equal(0);
    };

    it('gets its optional permissions, and from that part no others', async () => {
      await apply('-l', 'app.kubernetes.io/component=rbac');
      await until('the right to report', () => mayServer('create', 'events'));
      await until('the right in every namespace', () => mayServer('create', 'events', '--all-namespaces'));
      expect(await mayServer('patch', 'apiservices/v1alpha1.apps.cozystack.io')).to.equal(true);
      expect(await mayServer('patch', 'apiservices/v1.apps')).to.equal(false);
      expect(await mayServer('create', 'validatingwebhookconfigurations')).to.equal(false);
    });

    it('can be scraped', async () => {
      await apply();
      const secret = {
        metadata: { name: 'cozystack-api-cert' },
        stringData: { 'ca.crt': cluster.controlPlane.pki.ca.cert },
      };
      await cluster.admin.must('post', '/api/v1/namespaces/cozy-system/secrets', secret);
      const metrics = await scrape(cluster, 'cozy-system', 'cozy-apiserver-metrics', replicas[0].port);
      expect(metrics).to.contain('cozy_apiserver_cache_state');
    });

    it('may protect critical resources', async () => {
      const { status, stdout } = await doctor(cluster, `--as=${SERVER_USER}`, '--critical-resources');
      expect(status, stdout).to.equal(0);
    });
  });
});
