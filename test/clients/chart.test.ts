import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'chai';
import { issueServing } from '../../apiserver/serving/issue-certificates.js';
import { freePort, LOOPBACK } from '../../controlplane/ports.js';
import type { Daemon } from '../../controlplane/system/daemon.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { OWN_GROUPS } from '../../registry/groups.js';
import { ApiClient, startCluster, type TestCluster } from '../support/cluster.js';
import { downloadFirst } from '../support/downloads.js';
import { findTool } from '../support/tools.js';
import { until } from '../support/until.js';
import { doctor, installStandIns, itServesAllGroups, scrape } from './installation.js';

downloadFirst(() => findTool('helm'));

const [NAME, NAMESPACE] = ['cozy-apiserver', 'platform'];
const ACCOUNT = `system:serviceaccount:${NAMESPACE}:${NAME}`;
const CORE = `/api/v1/namespaces/${NAMESPACE}`;
const DEPLOYMENT = `/apis/apps/v1/namespaces/${NAMESPACE}/deployments/${NAME}`;
const API_SERVICES = '/apis/apiregistration.k8s.io/v1/apiservices';

/** Does the kubelet's part: runs the Deployment's container as a process, with its arguments, Secret and account. */
async function runPod({ admin, controlPlane: plane }: TestCluster) {
  const { serviceAccountName, containers, volumes } = (await admin.must<any>('get', DEPLOYMENT)).spec.template.spec;
  const [{ args, volumeMounts, ports, startupProbe, readinessProbe, livenessProbe }] = containers;

  const volume = fs.mkdtempSync(plane.file('volume-'));
  const { data } = await admin.must<any>('get', `${CORE}/secrets/${volumes[0].secret.secretName}`);
  for (const [key, value] of Object.entries<string>(data)) fs.writeFileSync(path.join(volume, key), atob(value));

  const token = await plane.serviceAccountToken(NAMESPACE, serviceAccountName);
  const server = plane.spawn({
    name: 'pod',
    command: process.execPath,
    args: [
      packageFile('dist/cmd/main.js'),
      ...args.map((arg: string) => arg.replace(volumeMounts[0].mountPath, volume)),
    ],
    env: { COZY_APISERVER_KUBECONFIG: plane.kubeconfig('pod', { token }), COZY_APISERVER_BIND_ADDRESS: LOOPBACK },
  });
  for (const { httpGet } of [startupProbe, readinessProbe, livenessProbe]) {
    const { containerPort } = ports.find(({ name }: any) => name === httpGet.port);
    const kubelet = new ApiClient(containerPort, { ca: plane.pki.ca.cert, servername: `${NAME}.${NAMESPACE}.svc` });
    await server.waitUntil(`passing ${httpGet.path}`, async () => (await kubelet.get(httpGet.path)).code === 200);
    kubelet.close();
  }
  return server;
}

describe('the chart, installed with Helm', function () {
  this.timeout(180_000);
  let cluster: TestCluster;
  let server: Daemon;
  let port: number;
  let installed: { stdout: string; stderr: string };

  async function helm(args: string[], values?: object) {
    const result = await cluster.helm([...args, `--namespace=${NAMESPACE}`], values);
    expect(result.status, result.stderr).to.equal(0);
    return result;
  }

  before(async () => {
    [cluster, port] = await Promise.all([startCluster(), freePort()]);
    const { admin, controlPlane } = cluster;
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await admin.must('post', '/api/v1/namespaces', { metadata: { name: NAMESPACE, labels } });
    const { cert, key } = await issueServing(controlPlane.pki.ca, [`${NAME}.${NAMESPACE}.svc`]);
    const stringData = { 'tls.crt': cert, 'tls.key': key, 'ca.crt': controlPlane.pki.ca.cert };
    await admin.must('post', `${CORE}/secrets`, {
      metadata: { name: 'serving' },
      type: 'kubernetes.io/tls',
      stringData,
    });
    await installStandIns(cluster);

    installed = await helm(['install', NAME, packageFile('deploy/chart'), '--values=-'], {
      tls: { secretName: 'serving' },
      containerPort: port,
      servicePort: port,
      shutdownDelaySeconds: 0,
      criticalResources: { enabled: true },
      rbac: { extraRules: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['get', 'list'] }] },
      monitoring: { enabled: true },
    });
    server = await runPod(cluster);

    // With no kube-proxy, only an ExternalName Service leads the aggregator to loopback.
    await admin.must('patch', `${CORE}/services/${NAME}`, {
      spec: { type: 'ExternalName', externalName: 'localhost' },
    });
    for (const group of OWN_GROUPS) await until(group, () => admin.must('get', `/apis/${group}/v1alpha1`), 90);
  });

  after(() => cluster?.stop());

  it('draws no warning from Kubernetes, and says what to do next', () => {
    expect(installed.stderr).to.equal('');
    expect(installed.stdout).to.match(/^ +cozy-apiserver doctor$/m);
  });

  it('has a Pod that the restricted security standard admits, with a read-only root', async () => {
    const { spec } = (await cluster.admin.must<any>('get', DEPLOYMENT)).spec.template;
    await cluster.admin.must('post', `${CORE}/pods?dryRun=All`, { metadata: { name: 'server' }, spec });
    expect(spec.containers[0].securityContext.readOnlyRootFilesystem).to.equal(true);
  });

  describe("under the chart's own account", () => {
    itServesAllGroups(() => cluster);

    it('protects a critical resource, by a webhook that reaches it', async () => {
      const { admin } = cluster;
      const configMaps = '/api/v1/namespaces/default/configmaps';
      const reference = (name: string) => ({ group: '', resource: 'configmaps', namespace: 'default', name });
      for (const name of ['vital', 'user']) await admin.must('post', configMaps, { metadata: { name } });
      await admin.must('post', '/apis/protection.cozystack.io/v1alpha1/criticalresources', {
        apiVersion: 'protection.cozystack.io/v1alpha1',
        kind: 'CriticalResource',
        metadata: { name: 'vital' },
        spec: {
          resource: reference('vital'),
          deletionBlockers: [{ type: 'SpecificResource', specificResource: reference('user') }],
        },
      });
      const tryDelete = async () => (await admin.delete(`${configMaps}/vital?dryRun=All`)).code;
      await until('the delete to be refused', async () => (await tryDelete()) === 403);
      await admin.must('delete', `${configMaps}/user`);
      await until('the delete to be allowed', async () => (await tryDelete()) === 200);
    });

    it('lacks no permission, and has a priority level of its own', async () => {
      const { status, stdout } = await doctor(cluster, `--as=${ACCOUNT}`, '--critical-resources');
      expect(status, stdout).to.equal(0);
      expect(stdout).to.contain(`priority level ${NAME}: takes the server's calls, and nobody else's`);
      expect(server.log()).not.to.match(/is forbidden: User/);
    });
  });

  it('can be scraped, and has every metric that the alerts use', async () => {
    const metrics = await scrape(cluster, NAMESPACE, NAME, port);
    const url = `/apis/monitoring.coreos.com/v1/namespaces/${NAMESPACE}/prometheusrules/${NAME}`;
    const expressions = (await cluster.admin.must<any>('get', url)).spec.groups[0].rules.map(({ expr }: any) => expr);
    const used = expressions.join().match(/\w+(?=\{job="cozy-apiserver")/g);
    expect(used.length).to.be.at.least(expressions.length);
    for (const name of used.filter((one: string) => one !== 'up')) {
      expect(metrics.includes(`# TYPE ${name.replace(/_bucket$/, '')} `), name).to.equal(true);
    }
  });

  describe('later', () => {
    it('moves to cert-manager and to fewer groups by an upgrade', async () => {
      const values = { groups: ['apps'], criticalResources: { enabled: true }, containerPort: port, servicePort: port };
      await cluster.admin.must('delete', `${CORE}/services/${NAME}`);
      await helm(['upgrade', NAME, packageFile('deploy/chart'), '--values=-'], values);
      const { items } = await cluster.admin.must<any>('get', `${API_SERVICES}?labelSelector=app.kubernetes.io/name`);
      expect(items.map(({ spec }: any) => spec.group)).to.deep.equal(['apps.cozystack.io']);
      await cluster.admin.must('get', `/apis/cert-manager.io/v1/namespaces/${NAMESPACE}/certificates/${NAME}`);
    });

    it('leaves the applications and the CRD behind when it is uninstalled', async () => {
      await server.stop();
      await helm(['uninstall', NAME]);
      const { admin } = cluster;
      expect((await admin.get(`${API_SERVICES}/v1alpha1.apps.cozystack.io`)).code).to.equal(404);
      expect((await admin.get('/apis/helm.toolkit.fluxcd.io/v2/helmreleases')).text).to.contain('demo-workers');
      await admin.must('get', '/apis/protection.cozystack.io/v1alpha1/criticalresources/vital');
    });
  });
});
