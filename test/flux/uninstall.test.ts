import { expect } from 'chai';
import { answer } from '../registry/apps/fixture.js';
import { fluxTenant, type Tenant } from './tenant.js';

describe('a delete under helm-controller', function () {
  this.timeout(300_000);
  let t: Tenant;

  beforeEach(async () => {
    t = await fluxTenant();
    await t.create('a');
    await t.whenReady();
    answer(await t.api.get(t.workload), 200);
  });

  it('uninstalls the workloads before the application goes', async () => {
    await t.mustKubectl('delete database/a');
    answer(await t.api.get(t.item), 404);
    answer(await t.api.get(t.workload), 404);
    expect(await t.helmRevisions()).to.equal(0);
  });

  it("uninstalls them while a caller's finalizer still holds the application", async () => {
    await t.api.must('patch', t.item, { metadata: { finalizers: ['example.com/backup'] } });
    await t.api.must('delete', t.item);
    await t.whenGone(t.workload);
    expect((await t.read()).metadata.finalizers).to.deep.equal(['example.com/backup']);
    await t.api.must('patch', t.item, { metadata: { finalizers: [] } });
    await t.whenGone(t.item);
  });

  it('uninstalls them under --cascade=orphan too', async () => {
    await t.cluster.controllers();
    await t.mustKubectl('delete database/a --cascade=orphan');
    answer(await t.api.get(t.item), 404);
    answer(await t.api.get(t.workload), 404);
  });

  it('leaves them behind, with a Warning, if the release is suspended', async () => {
    await t.setSuspend(true);
    expect((await t.mustKubectl('delete database/a')).stderr).to.contain('its workloads will be left behind');
    answer(await t.api.get(t.item), 404);
    answer(await t.api.get(t.workload), 200);
  });
});
