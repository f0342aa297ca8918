import { expect } from 'chai';
import { SERVER_USER, testCluster, type ApiClient, type TestCluster } from '../../support/cluster.js';
import { application, appsPath, definition, releasesPath } from '../../support/objects.js';
import { until } from '../../support/until.js';
import { openWatch } from '../../support/watch.js';
import { CORE, corePath, eventsOf, namesOf, release } from './paths.js';

const VM_DISK = definition('VMDisk', { type: 'object', properties: { storage: { type: 'string', default: '5Gi' } } });
const FREE_FORM = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };

describe('options', () => {
  let cluster: TestCluster;
  let api: ApiClient;
  let namespace: string;
  let path: string;

  const create = (url: string, object: object) => cluster.admin.must('post', url, object);
  const itemsOf = async (name: string, from = path) => (await api.must<any>('get', `${from}/${name}`)).spec.items;

  async function install(group: string, version: string, kind: string) {
    const plural = `${kind.toLowerCase()}s`;
    const versions = [{ name: version, served: true, storage: true, schema: FREE_FORM }];
    const spec = { group, scope: 'Namespaced', names: { kind, plural }, versions };
    await cluster.installCrd({ metadata: { name: `${plural}.${group}` }, spec });
    await cluster.grant(SERVER_USER, [{ apiGroups: [group], resources: [plural], verbs: ['list'] }]);
    return (where: string, name: string, content = {}) =>
      create(`/apis/${group}/${version}/namespaces/${where}/${plural}`, {
        apiVersion: `${group}/${version}`,
        kind,
        metadata: { name },
        ...content,
      });
  }

  before(async () => {
    cluster = await testCluster();
    api = (await cluster.server()).admin;
    namespace = await cluster.namespace();
    path = corePath(namespace, 'options');
    for (const name of ['cozy-public', 'cozy-kubevirt'])
      await cluster.admin.post('/api/v1/namespaces', { metadata: { name } });
  });

  it('leaves a failing source out of a list, and names it in a get', async () => {
    const list = await api.must<any>('get', path);
    expect(list.metadata).to.eql({ resourceVersion: '0' });
    expect(namesOf(list)).to.include('image').but.not.include('instancetype');
    expect((await api.get(`${path}/instancetype`)).code).to.equal(500);
  });

  it('gives up on a source that hangs, and serves the others', async () => {
    const via = await cluster.faultProxy();
    via.inject('/storageclasses', 'hang');
    const replica = await cluster.startServer({ via });
    const [list, one] = await Promise.all([replica.admin.get(path), replica.admin.get(`${path}/storageclass`)]);
    await replica.kill();
    expect(namesOf(list.body)).to.include('image').but.not.include('storageclass');
    expect(one.code).to.equal(500);
  });

  it('offers kinds and disks, with their default size', async () => {
    await cluster.define(VM_DISK);
    await api.must('post', appsPath(namespace, 'vmdisks'), application('VMDisk', 'root', {}));
    expect(await itemsOf('vmdisk')).to.eql([{ value: 'root', label: 'root (5Gi)' }]);
    expect(await itemsOf('appkind')).to.deep.include.members([{ value: 'Postgres' }, { value: 'VMDisk' }]);
    await cluster.undefine(VM_DISK);
  });

  it('offers images, storage classes and pools', async () => {
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    for (const name of ['vm-default-images-talos', 'other']) {
      await create('/api/v1/namespaces/cozy-public/persistentvolumeclaims', { metadata: { name }, spec });
    }
    expect(await itemsOf('image')).to.eql([{ value: 'talos' }]);

    const classes = '/apis/storage.k8s.io/v1/storageclasses';
    const annotations = { 'storageclass.kubernetes.io/is-default-class': 'true' };
    await create(classes, { metadata: { name: 'fast', annotations }, provisioner: 'example.com/fast' });
    expect(await itemsOf('storageclass')).to.deep.include({ value: 'fast', label: 'fast (default)', default: true });
    await cluster.admin.must('delete', `${classes}/fast`);

    const volume = { pools: { ssd: {}, Z: {} }, zones: { east: { pools: { ssd: {}, hdd: {} } }, west: null } };
    await create(releasesPath(namespace), release({ name: 'storage' }, { volume }));
    expect(await itemsOf('storagepool')).to.eql([{ value: 'Z' }, { value: 'hdd' }, { value: 'ssd' }]);
  });

  it('leaves out the images whose import is failing, unless that cannot be told', async () => {
    const add = await install('cdi.kubevirt.io', 'v1beta1', 'DataVolume');
    const stopped = [{ type: 'Running', status: 'False' }];
    const statuses = {
      'dv-failed': { phase: 'Failed' },
      'dv-looping': { phase: 'ImportInProgress', restartCount: 3, conditions: stopped },
      'dv-done': { phase: 'Succeeded', restartCount: 5, conditions: stopped },
      'dv-early': { phase: 'ImportInProgress', restartCount: 2, conditions: stopped },
      'dv-running': { phase: 'ImportInProgress', restartCount: 9, conditions: [{ type: 'Running', status: 'True' }] },
    };
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    for (const [image, status] of Object.entries(statuses)) {
      const name = `vm-default-images-${image}`;
      await create('/api/v1/namespaces/cozy-public/persistentvolumeclaims', { metadata: { name }, spec });
      await add('cozy-public', name, { status });
    }
    const imported = (items: any[]) => items.map(({ value }) => value).filter((value) => value.startsWith('dv-'));
    expect(imported(await itemsOf('image'))).to.eql(['dv-done', 'dv-early', 'dv-running']);

    const via = await cluster.faultProxy();
    const replica = await cluster.startServer({ via });
    for (const fault of [{ code: 403 }, 'hang'] as const) {
      via.clear();
      via.inject('/datavolumes', fault);
      const { spec } = await replica.admin.must<any>('get', `${path}/image`);
      expect(imported(spec.items)).to.have.members(Object.keys(statuses));
    }
    await replica.kill();
  });

  it('offers the sources of imports, and by name the machines of each', async () => {
    const add = await install('forklift.cozystack.io', 'v1alpha1', 'VMImportSource');
    await add(namespace, 'dc.east');
    expect(await itemsOf('vmimportsource')).to.eql([{ value: 'dc.east' }]);
    expect(await itemsOf('vmimportvm.dc.east')).to.equal(undefined);

    const maps = `/api/v1/namespaces/${namespace}/configmaps`;
    const name = 'vmimport-inventory-dc.east';
    const store = (vms: string) => cluster.admin.must('patch', `${maps}/${name}`, { data: { vms } });
    await create(maps, { metadata: { name } });
    const vms = [
      { id: 'vm-1', name: 'web', path: '/a' },
      { name: 'no id' },
      { id: 'vm-2', name: 'db' },
      { id: 'vm-3' },
    ];
    for (const start of ['', '\uFEFF']) {
      await store(start + JSON.stringify(vms));
      expect(await itemsOf('vmimportvm.dc.east')).to.eql([
        { value: 'vm-3' },
        { value: 'vm-2', label: 'db (vm-2)' },
        { value: 'vm-1', label: 'web (vm-1)', description: '/a' },
      ]);
    }
    expect((await api.must<any>('get', `${path}/vmimportvm.dc.east`)).metadata.name).to.equal('vmimportvm.dc.east');
    expect(await itemsOf('vmimportvm.dc.east', corePath('elsewhere', 'options'))).to.equal(undefined);
    expect(namesOf(await api.must('get', path)).join()).not.to.include('vmimportvm');
    for (const odd of ['vmimportvm', 'vmimportvm.', 'image.x'])
      expect((await api.get(`${path}/${odd}`)).code).to.equal(404);

    for (const text of ['', 'null', '[]']) {
      await store(text);
      expect(await itemsOf('vmimportvm.dc.east')).to.equal(undefined);
    }
    for (const text of ['private', '{"id":"private"}', '[{"id":7}]']) {
      await store(text);
      const { code, body } = await api.get<any>(`${path}/vmimportvm.dc.east`);
      expect(code).to.equal(500);
      expect(body.message).to.include(name).but.not.include('private');
    }
  });

  it('counts the permitted GPUs over the nodes', async () => {
    const add = await install('kubevirt.io', 'v1', 'KubeVirt');
    expect(await itemsOf('gpu')).to.equal(undefined);
    const [big, rare] = [{ resourceName: 'example.com/big' }, { resourceName: 'example.com/rare' }];
    const permittedHostDevices = { pciHostDevices: [rare, big], mediatedDevices: [big] };
    await add('cozy-kubevirt', 'kubevirt', { spec: { configuration: { permittedHostDevices } } });
    for (const [name, count] of Object.entries({ 'gpu-b': '2', 'gpu-a': '1', 'gpu-c': '0' })) {
      await create('/api/v1/nodes', { metadata: { name }, status: { allocatable: { [big.resourceName]: count } } });
    }
    expect(await itemsOf('gpu')).to.eql([
      { value: big.resourceName, description: '3 available on gpu-a, gpu-b' },
      { value: rare.resourceName, description: 'not currently available on any node' },
    ]);
  });

  it("never widens a namespace's source to the cluster", async () => {
    const add = await install('backups.cozystack.io', 'v1alpha1', 'Plan');
    await add(namespace, 'nightly');
    expect(await itemsOf('plan')).to.eql([{ value: 'nightly' }]);
    expect(await itemsOf('plan', corePath('elsewhere', 'options'))).to.equal(undefined);
    const { items } = await api.must<any>('get', `${CORE}/options?fieldSelector=metadata.name=plan`);
    expect(items).to.have.length(1);
    expect(items[0]).to.deep.include({ metadata: { name: 'plan', resourceVersion: '0' }, spec: {} });
  });

  it('sends each option once to a watch from any version, and stays open', async () => {
    const names = namesOf(await api.must('get', path));
    const watch = await openWatch(api, `${path}?watch=1&resourceVersion=77&allowWatchBookmarks=true`);
    await until('the options', () => watch.events.length >= names.length);
    await api.get(path);
    expect([eventsOf(watch), watch.ended]).to.eql([names.map((name) => `ADDED ${name}`), false]);
    watch.stop();
  });
});
