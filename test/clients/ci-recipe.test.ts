import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { expect } from 'chai';
import { createAuthority } from '../../apiserver/serving/issue-certificates.js';
import { freePort, listen, LOOPBACK } from '../../controlplane/ports.js';
import type { Replica } from '../../controlplane/replica.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { kubectlRecipe } from '../support/ci-recipe.js';
import { testCluster, type TestCluster } from '../support/cluster.js';
import type { FaultProxy, ProxiedRequest } from '../support/fault-proxy.js';
import { application, appsPath, releasesPath } from '../support/objects.js';
import { run } from '../support/run.js';
import { until } from '../support/until.js';
import { temporaryFolder } from './packaging.js';

const EXAMPLE = packageFile('examples/ci/postgres.json');

const isCreate = ({ method, path, query }: ProxiedRequest) =>
  method === 'POST' && /\/(postgreses|helmreleases)$/.test(path) && !query.has('dryRun');

describe('the recipes for CI', function () {
  this.timeout(120_000);
  let cluster: TestCluster;
  let proxy: FaultProxy;
  let namespace: string;
  let replica: Replica | undefined;

  before(async () => {
    cluster = await testCluster();
    [proxy] = await Promise.all([cluster.faultProxy(), cluster.server()]);
  });

  beforeEach(async () => {
    proxy.clear();
    proxy.requests.length = 0;
    namespace = await cluster.namespace('tenant');
    const verbs = ['create', 'get', 'list', 'watch', 'patch'];
    await cluster.grant(
      'pipeline',
      [{ apiGroups: ['apps.cozystack.io'], resources: ['postgreses'], verbs }],
      namespace,
    );
  });

  afterEach(() => replica?.kill());

  const release = () => `${releasesPath(namespace)}/postgres-preview`;
  const isStored = async () => (await cluster.admin.get(release())).code === 200;

  /** Does Flux's part, once the release is there. */
  async function reconcile(status = 'True', observedGeneration = 1, message = 'done', ...more: object[]) {
    await until('the release', isStored, 90);
    const lastTransitionTime = '2026-01-01T00:00:00Z';
    const ready = { type: 'Ready', status, reason: 'Test', message, observedGeneration, lastTransitionTime };
    const conditions = [ready, ...more.map((condition) => ({ ...ready, ...condition }))];
    await cluster.admin.must('patch', `${release()}/status`, { status: { observedGeneration, conditions } });
  }

  const stall = () => reconcile('False', 1, 'no such chart', { type: 'Stalled', status: 'True', message: 'gave up' });

  function manifestFile(manifest: object, name = 'manifest.json') {
    const file = path.join(temporaryFolder('ci'), name);
    fs.writeFileSync(file, JSON.stringify(manifest));
    return file;
  }

  describe('create.sh', () => {
    function create(manifest = EXAMPLE, env: NodeJS.ProcessEnv = {}) {
      const plane = cluster.controlPlane;
      return run(packageFile('examples/ci/create.sh'), [namespace, 'postgreses', manifest], {
        env: {
          API_SERVER: proxy.url,
          TOKEN: plane.token('pipeline'),
          CA_FILE: plane.pki.ca.certFile,
          no_proxy: '*',
          ...env,
        },
      });
    }

    async function expectSuccess(running: ReturnType<typeof create>) {
      const [{ status, stdout, stderr }] = await Promise.all([running, reconcile()]);
      expect(status, stderr).to.equal(0);
      expect(stdout).to.equal('preview is created\npreview is Ready\n');
      return stderr;
    }

    async function expectFailure(running: ReturnType<typeof create>, message: string) {
      const { status, stderr } = await running;
      expect(stderr).to.contain(message);
      expect(status).to.equal(1);
    }

    it('does a dry run, creates, and waits for Ready', async () => {
      await expectSuccess(create());
      expect(proxy.seen({ method: 'POST' }).map(({ query }) => query.get('dryRun'))).to.deep.equal(['All', null]);
    });

    it('stores nothing when the dry run warns or refuses', async () => {
      const withSpec = (spec: object) => create(manifestFile(application('Postgres', 'preview', spec)));
      await expectFailure(withSpec({ replcas: 3 }), 'replcas');
      await expectFailure(withSpec({ replicas: 0 }), 'the dry run was refused: 422');
      expect(proxy.seen(isCreate)).to.be.empty;
    });

    it('refuses a manifest with no name of its own', async () => {
      await expectFailure(create(manifestFile({ metadata: { generateName: 'db-' } })), 'metadata.name');
      expect(proxy.requests).to.be.empty;
    });

    it('tries again on a 503, and gives up in the end', async () => {
      proxy.inject(isCreate, { code: 503, headers: { 'retry-after': '0' } }, 2);
      await expectSuccess(create());
      expect(proxy.seen(isCreate)).to.have.length(3);

      proxy.inject({}, { code: 503, headers: { 'retry-after': '1' } });
      await expectFailure(create(EXAMPLE, { RETRY_SECONDS: '1' }), 'gave up after 1 s: 503 an injected fault');
    });

    it('stops at once at a failure that no retry can mend, and names it', async () => {
      const folder = temporaryFolder('ci');
      fs.writeFileSync(`${folder}/other.crt`, (await createAuthority('other')).cert);
      fs.writeFileSync(`${folder}/.curlrc`, `resolve = other.test:${proxy.port}:${LOOPBACK}`);
      const plain = http.createServer().on('connect', (_, socket) => socket.end('HTTP/1.1 407 Log in\r\n\r\n'));
      const address = `${LOOPBACK}:${await listen(plain)}`;
      const cases: [NodeJS.ProcessEnv, RegExp][] = [
        [{ CA_FILE: '' }, /\(60\) .*certificate.*CA_FILE must hold/],
        [{ CA_FILE: `${folder}/other.crt` }, /\(60\) .*certificate/],
        [{ CA_FILE: `${folder}/absent.crt` }, /absent\.crt/],
        [{ CA_FILE: EXAMPLE }, /\(77\) /],
        [{ API_SERVER: `https://other.test:${proxy.port}`, CURL_HOME: folder }, /\(60\) .*other\.test/],
        [{ API_SERVER: `https://${LOOPBACK}:port` }, /\(3\) /],
        [{ API_SERVER: `htps://${address}` }, /\(1\) .*htps/],
        [{ API_SERVER: `https://${address}` }, /\(35\) /],
        [{ https_proxy: `http://${address}`, no_proxy: '', NO_PROXY: '' }, /407/],
      ];
      try {
        for (const [env, cause] of cases) {
          const { status, stderr } = await create(EXAMPLE, { ...env, RETRY_SECONDS: '2' });
          expect(stderr)
            .to.match(/^error: cannot call the API server: .*\n$/)
            .and.match(cause);
          expect(status).to.equal(1);
        }
      } finally {
        plain.close();
      }
    });

    it('names the last cause when no answer comes in time', async () => {
      const env = { API_SERVER: `https://${LOOPBACK}:${await freePort()}`, RETRY_SECONDS: '2' };
      const { status, stderr } = await create(EXAMPLE, env);
      expect(stderr).to.match(/^trying again in 2 s: curl: \(7\) .*\nerror: gave up after 2 s: curl: \(7\) .*connect/);
      expect(status).to.equal(1);
    });

    it('takes the 409 after its own lost reply for success', async () => {
      proxy.inject(isCreate, 'lose-reply', 1);
      await expectSuccess(create());
      expect(proxy.seen(isCreate)).to.have.length(2);
    });

    it('does so too when the reply was lost between the server and its host', async () => {
      replica = await cluster.startServer({ via: proxy });
      proxy.inject(isCreate, 'lose-reply', 1);
      const said = await expectSuccess(create(EXAMPLE, { API_SERVER: `https://localhost:${replica.port}` }));
      expect(said).to.contain('may or may not have been stored');
    });

    it("does not take a rival's application for its own", async () => {
      const rival = () =>
        cluster.admin.must('post', appsPath(namespace, 'postgreses'), application('Postgres', 'preview'));
      proxy.inject(isCreate, { before: rival }, 1);
      await expectFailure(create(), 'somebody else has created preview');
      await expectFailure(create(), 'the dry run was refused: 409');
    });

    it("fails with Flux's message if Ready does not come", async () => {
      // Before the first poll, so that the outcome does not hang on timing.
      proxy.inject({ method: 'GET' }, { before: () => reconcile('False', 1, 'no such chart') }, 1);
      await expectFailure(create(EXAMPLE, { READY_SECONDS: '2' }), 'not Ready after 2 s: no such chart');
    });

    it('does not wait for an application that is Stalled', async () => {
      await Promise.all([expectFailure(create(), 'preview is Stalled: no such chart'), stall()]);
    });

    it('does not count a Ready that was set for an earlier spec', async () => {
      const editAfterReady = async () => {
        await reconcile();
        await cluster.admin.must('patch', `${appsPath(namespace, 'postgreses')}/preview`, { spec: { replicas: 3 } });
      };
      proxy.inject({ method: 'GET' }, { before: editAfterReady }, 1);
      await expectFailure(create(EXAMPLE, { READY_SECONDS: '2' }), 'not Ready after 2 s');
    });
  });

  describe("the page's kubectl commands", () => {
    function deploy(spec: object, READY_SECONDS?: string) {
      const plane = cluster.controlPlane;
      const cwd = path.dirname(manifestFile(application('Postgres', 'preview', spec, { namespace }), 'app.yaml'));
      const env = {
        KUBECONFIG: plane.kubeconfig('pipeline', { token: plane.token('pipeline') }, { server: proxy.url }),
        READY_SECONDS,
        KUBECACHEDIR: path.join(cwd, 'cache'),
        PATH: [path.dirname(plane.binaries.kubectl), process.env.PATH].join(path.delimiter),
      };
      return run('sh', ['-c', kubectlRecipe(), 'deploy.sh', 'app.yaml'], { cwd, env });
    }

    it('stop at a Warning', async () => {
      const { status, stderr } = await deploy({ replcas: 3 });
      expect(stderr).to.contain('replcas');
      expect(status).to.equal(1);
      expect(await isStored()).to.equal(false);
    });

    it('do not wait for an application that is Stalled', async () => {
      const [{ status, stderr }] = await Promise.all([deploy({ replicas: 3 }), stall()]);
      expect([status, stderr]).to.deep.equal([1, 'Stalled: no such chart\n']);
    });

    it('do not wait for a suspended application', async () => {
      await Promise.all([deploy({ replicas: 3 }), reconcile()]);
      await cluster.admin.must('patch', release(), { spec: { suspend: true } });
      const { status, stderr } = await deploy({ replicas: 3 });
      expect(stderr).to.match(/^Suspended: /);
      expect(status).to.equal(1);
    });

    it('do not hide that the account may not wait', async () => {
      const denial = { code: 403, message: 'postgreses is forbidden' };
      proxy.inject(({ query }: ProxiedRequest) => query.has('fieldSelector'), denial);
      const { status, stderr } = await deploy({ replicas: 3 });
      expect(stderr).to.contain('postgreses is forbidden');
      expect(status).to.equal(1);
    });

    it('wait for the edit that repairs a Stalled application, until their time is up', async () => {
      await Promise.all([deploy({ replicas: 3 }), stall()]);
      const { status, stderr } = await deploy({ replicas: 4 }, '1');
      expect(stderr).to.contain('not Ready in time');
      expect(status).to.equal(1);
    });

    it('get through a 503 and a lost reply, and wait for Ready', async () => {
      const isApply = ({ method, query }: ProxiedRequest) => method === 'PATCH' && !query.has('dryRun');
      proxy.inject(isApply, { code: 503, headers: { 'retry-after': '1' } }, 1);
      proxy.inject(isApply, 'lose-reply', 1);
      const [{ status, stdout, stderr }] = await Promise.all([deploy({ replicas: 3 }), reconcile()]);
      expect(status, stderr).to.equal(0);
      expect(stdout).to.contain('condition met');
      expect(proxy.seen(isApply)).to.have.length(3);
    });
  });
});
