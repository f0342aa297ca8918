import { expect } from 'chai';
import { GROUP, patching, rules, testStage } from '../../apiserver/admission/stage.js';
import { answer, filledFrom, pools, workerImage } from './fixture.js';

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

  it('keeps a platform default that a webhook leaves out of an update', async () => {
    await t.create('c', {});
    first = [{ op: 'replace', path: '/spec', value: { cluster: 'k' } }];
    answer(await t.api.patch(`${t.path}/c`, { metadata: { labels: { a: 'b' } } }), 200);
    expect(await t.values('c')).to.deep.equal({ ...FILLED, cluster: 'k' });
  });
});
