import { expect } from 'chai';
import { GROUP, patching, rules, testStage } from '../../apiserver/admission/stage.js';
import { answer, databases, filledFrom, pools, workerImage } from './fixture.js';

describe('a mutating webhook and the two sorts of default', () => {
  const FILLED = filledFrom('a.example');
  let stage, t, first, second;

  before(async () => {
    stage = await testStage();
    t = await pools();
    await t.cluster.setPlatformValues(workerImage('a.example'));
    const scope = { rules: rules(['CREATE', 'UPDATE'], { apiGroups: [GROUP], resources: ['kubernetesnodeses'] }) };
    await stage.webhook(t.namespace, 'mutating', () => patching(...first), scope);
    await stage.webhook(t.namespace, 'mutating', () => patching(...second), scope);
    await stage.settle();
  });
  beforeEach(() => ([first, second] = [[], []]));
  after(async () => {
    await stage.clear();
    await t.cluster.setPlatformValues(undefined);
  });

  it('stores the changes of each webhook, and none of the defaults that they saw', async () => {
    first = [{ op: 'replace', path: '/spec/talos/version', value: 'v9' }];
    second = [
      { op: 'test', path: '/spec/maxReplicas', value: 10 },
      { op: 'add', path: '/spec/minReplicas', value: 1 },
    ];
    await t.create('a', { cluster: 'k' });
    const talos = { ...FILLED.talos, version: 'v9' };
    expect(await t.values('a')).to.deep.equal({ ...FILLED, cluster: 'k', minReplicas: 1, talos });
  });

  it('leaves unset what a webhook removes, so that the platform fills it', async () => {
    first = ['/spec/maxReplicas', '/spec/talos/imageFactoryURL'].map((path) => ({ op: 'remove', path }));
    await t.create('b', { maxReplicas: 3, talos: { imageFactoryURL: 'https://forbidden.example' } });
    expect(await t.values('b')).to.deep.equal(FILLED);
  });

  it('shows webhooks the default in the place of a null, and drops the nulls that they bring', async () => {
    first = [{ op: 'test', path: '/spec/maxReplicas', value: 10 }];
    second = [{ op: 'replace', path: '/spec/minReplicas', value: null }];
    await t.create('nulls', { maxReplicas: null, minReplicas: 1 });
    expect(await t.values('nulls')).to.deep.equal(FILLED);
  });

  it('keeps a platform default that a webhook leaves out of an update', async () => {
    await t.create('c', {});
    first = [{ op: 'replace', path: '/spec', value: { cluster: 'k' } }];
    answer(await t.api.patch(`${t.path}/c`, { metadata: { labels: { a: 'b' } } }), 200);
    expect(await t.values('c')).to.deep.equal({ ...FILLED, cluster: 'k' });
  });
});

describe('a webhook that writes the object it is asked about', () => {
  let stage, t, nested;

  before(async () => {
    stage = await testStage();
    t = await databases();
    const scope = { rules: rules(['UPDATE'], { apiGroups: [GROUP], resources: ['postgreses'] }), timeoutSeconds: 5 };
    const hook = async ({ name, object, oldObject }) => {
      if (object.spec.replicas !== oldObject.spec.replicas) await nested(`${t.path}/${name}`);
    };
    await stage.webhook(t.namespace, 'validating', hook, scope);
    await stage.settle();
  });
  after(() => stage.clear());

  const label = (item, key) => t.api.must('patch', item, { metadata: { labels: { [key]: 'yes' } } });

  it('does not wait for the retry that called it, when its write changes nothing', async () => {
    await t.create('a');
    nested = (item) => label(item, 'seen');
    const { spec, metadata } = answer(await t.api.patch(`${t.path}/a`, { spec: { replicas: 3 } }), 200);
    expect([spec.replicas, metadata.labels]).to.deep.equal([3, { seen: 'yes' }]);
  });

  it('does not either when its own writes lose a race', async () => {
    await t.create('b');
    const rounds = [['a'], ['b', 'c', 'd', 'e']];
    nested = (item) => Promise.all((rounds.shift() ?? []).map((key) => label(item, key)));
    const { spec, metadata } = answer(await t.api.patch(`${t.path}/b`, { spec: { replicas: 3 } }), 200);
    expect(spec.replicas).to.equal(3);
    expect(metadata.labels).to.have.keys('a', 'b', 'c', 'd', 'e');
  });
});
