import { expect } from 'chai';
import { installManifests, readManifests } from '../../../../controlplane/manifests.js';
import type { Replica } from '../../../../controlplane/replica.js';
import { packageFile } from '../../../../controlplane/system/package-files.js';
import { rbacRules, type Grant } from '../../../../diagnostics/permissions.js';
import { COZYSTACK_1_7_ACCOUNT, COZYSTACK_ACCOUNT } from '../../../../hack/generate/cozystack-account.js';
import { cli } from '../../../cmd/cli.js';
import { startCluster, type ApiClient, type TestCluster } from '../../../support/cluster.js';
import { until } from '../../../support/until.js';
import { openWatch, type Watch } from '../../../support/watch.js';
import { corePath, eventsOf, namesOf, PACKAGE_SOURCES, TAP_SOURCES, TAPS } from '../paths.js';
import { addSource, materialize, tap } from './fixture.js';

const USER = 'go-server';
const OPTIONS = corePath('default', 'options');

describe("taps and options under the Go server's account", function () {
  this.timeout(120_000);
  let cluster: TestCluster;
  let replica: Replica;
  let api: ApiClient;
  /** It stays open while the CRDs and the rights appear. */
  let watch: Watch;

  async function grant(account: readonly Grant[]) {
    for (const namespace of new Set(account.map((one) => one.namespace))) {
      await cluster.grant(USER, rbacRules(account.filter((one) => one.namespace === namespace)), namespace);
    }
  }
  const connect = () => api.post<any>(TAPS, tap({ url: 'oci://host/new' }));

  before(async () => {
    cluster = await startCluster();
    for (const name of ['packagesources.cozystack.io', 'ocirepositories.source.toolkit.fluxcd.io']) {
      await cluster.admin.must('delete', `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${name}`);
    }
    for (const path of [PACKAGE_SOURCES, TAP_SOURCES]) {
      await until('the CRD to go', async () => (await cluster.admin.get(path)).code === 404);
    }
    await grant(COZYSTACK_ACCOUNT);
    replica = await cluster.startServer({ user: USER, args: ['--preflight-interval=0'] });
    api = replica.admin;
    watch = await openWatch(api, `${TAPS}?watch=1`);
  });
  after(() => cluster?.stop());

  it('are empty without their CRDs', async () => {
    expect(namesOf(await api.must('get', TAPS))).to.eql([]);
    expect((await api.get(`${TAPS}/any`)).code).to.equal(404);
  });

  it('show the PackageSources of Cozystack 1.6, and say why they cannot be written', async () => {
    await installManifests(cluster.admin, readManifests(packageFile('examples/dev/crds')));
    await addSource(cluster.admin, 'tap-pending');
    await materialize(cluster.admin, 'acme.shop', 'tap-shop');
    const { body, warnings } = await api.get(TAPS);
    expect(namesOf(body)).to.eql(['acme.shop']);
    expect(warnings.join()).to.include('pending taps are left out');
    expect(body.metadata.resourceVersion, 'a watch from it must bring the pending taps').to.equal('0');
    expect((await api.get(`${TAPS}/tap-pending`)).warnings.join()).to.include('pending taps are left out');
    await until('the event', () => watch.events.length);

    const { stdout } = await cli(['doctor', `--as=${USER}`, `--kubeconfig=${cluster.controlPlane.adminKubeconfig}`]);
    expect(stdout.split('\n').filter((line) => line.includes('ocirepositories'))).to.have.length(1);
    expect(stdout).to.include('of use only from Cozystack 1.7 on');

    for (const { body } of [
      await connect(),
      await api.delete<any>(`${TAPS}/acme.shop`),
      await api.delete<any>(`${TAPS}/tap-pending`),
    ]) {
      expect(body.code).to.equal(503);
      expect(body.message).to.include("denies cozy-apiserver's own service account");
    }
    expect(namesOf(await api.must('get', OPTIONS))).to.include('image');
    expect((await api.get(`${OPTIONS}/vmimportvm.east`)).code).to.equal(500);
    expect((await api.get('/readyz')).code).to.equal(200);
    expect(replica.log()).not.to.match(
      /a cache .*(ocirepositories|packagesources)|(ocirepositories|packagesources).*a cache/,
    );
  });

  it('work in full with the rights of Cozystack 1.7, with no restart', async () => {
    await grant(COZYSTACK_1_7_ACCOUNT);
    await until('the event', () => watch.events.length >= 2, 60);
    expect(eventsOf(watch)).to.eql(['ADDED acme.shop', 'ADDED tap-pending']);
    watch.stop();

    expect([(await connect()).code, (await connect()).code]).to.eql([201, 201]);
    await materialize(cluster.admin, 'acme.new', 'tap-new');
    for (const name of ['acme.new', 'acme.shop', 'tap-pending']) await api.must('delete', `${TAPS}/${name}`);
    const { body, warnings } = await api.get(TAPS);
    expect([namesOf(body), warnings]).to.eql([[], []]);
    await api.must('get', `${OPTIONS}/vmimportvm.east`);
  });
});
