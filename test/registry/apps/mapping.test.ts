import { expect } from 'chai';
import { parseDuration } from '../../../apis/meta/duration.js';
import { releaseSettings } from '../../../registry/apps/definitions/release-settings.js';
import { APPLY_PATCH, JSON_PATCH } from '../../support/cluster.js';
import { definition } from '../../support/objects.js';
import { until } from '../../support/until.js';
import { answer, causeFields, databases, foreignRelease, identity } from './fixture.js';

describe('an Application as a HelmRelease', () => {
  let t, item, stored;
  beforeEach(async () => {
    t = await databases();
    item = `${t.path}/a`;
    stored = `${t.releases}/postgres-a`;
  });

  it('has the shape that Cozystack writes', async () => {
    const made = await t.create(
      'a',
      { replicas: 3 },
      { labels: { 'a.io/b': 'c' }, finalizers: ['a.io/hold', 'orphan'] },
    );
    const { metadata, spec } = await t.release('a');
    expect(metadata).to.deep.include({
      uid: made.metadata.uid,
      labels: { ...identity('Postgres', 'a'), 'sharding.fluxcd.io/key': 'tenants', 'apps.cozystack.io-a.io/b': 'c' },
      finalizers: ['apps.cozystack.io-a.io/hold', 'orphan'],
    });
    const action = { timeout: '10m0s', strategy: { name: 'RetryOnFailure', retryInterval: '30s' } };
    expect(spec).to.deep.equal({
      chartRef: { kind: 'ExternalArtifact', name: 'postgres', namespace: 'cozy-system' },
      ...{ interval: '5m0s', maxHistory: 5, install: action, upgrade: action },
      valuesFrom: [{ kind: 'Secret', name: 'cozystack-values' }],
      values: { replicas: 3 },
    });
  });

  it('does not let a caller forge a record or an identity label', async () => {
    const forged = {
      labels: identity('Tenant', 'root'),
      annotations: { 'apps.cozystack.io/platform-defaults': '["replicas"]' },
    };
    const made = await t.create('a', { replicas: 3 }, forged);
    expect(made.metadata).to.deep.include(forged);
    expect(made.status).not.to.have.property('platformDefaults');
    expect((await t.release('a')).metadata.labels).to.include(identity('Postgres', 'a'));
  });

  it('leaves the spec alone on an edit of metadata, and refreshes only its own fields on an edit of the spec', async () => {
    const theirs = foreignRelease(
      'postgres-a',
      { users: { u: {} }, _own: 1 },
      { labels: identity('Postgres', 'other'), finalizers: ['finalizers.fluxcd.io'] },
    );
    Object.assign(theirs.spec, {
      suspend: true,
      waitStrategy: { name: 'legacy' },
      install: { crds: 'Skip', disableWait: true },
    });
    const before = await t.api.must('post', t.releases, theirs);
    answer(await t.api.patch(item, { metadata: { labels: { a: 'b' }, finalizers: null } }), 200);
    expect((await t.release('a')).spec).to.deep.equal(before.spec);

    answer(await t.api.patch(item, { spec: { replicas: 3 } }), 200);
    const { metadata, spec } = await t.release('a');
    expect(metadata.finalizers).to.deep.equal(['finalizers.fluxcd.io']);
    expect(metadata.labels).to.include(identity('Postgres', 'a'));
    expect(spec).to.include({ suspend: true, interval: '5m0s' }).and.not.have.property('waitStrategy');
    expect(spec.install).to.include({ crds: 'Skip', timeout: '10m0s' }).and.not.have.property('disableWait');
    expect(spec.values).to.deep.equal({ replicas: 3, users: { u: { replication: false } }, _own: 1 });
  });

  it('changes only the values of a release that a Kustomization manages', async () => {
    const labels = { ...identity('Postgres', 'a'), 'kustomize.toolkit.fluxcd.io/name': 'apps' };
    const { spec } = await t.api.must('post', t.releases, foreignRelease('postgres-a', {}, { labels }));
    answer(await t.api.patch(item, { spec: { replicas: 3 } }), 200);
    expect((await t.release('a')).spec).to.deep.equal({ ...spec, values: { replicas: 3 } });
  });

  it('pins a default that any patch names, and none that a PUT only writes back', async () => {
    const made = await t.create('a');
    answer(await t.api.put(item, { ...made, spec: { ...made.spec, replicas: 5 } }), 200);
    answer(await t.api.patch(item, { spec: { version: 'v18' } }), 200);
    answer(await t.api.patch(item, [{ op: 'replace', path: '/spec/size', value: '10Gi' }], JSON_PATCH), 200);
    answer(await t.api.patch(`${item}?fieldManager=x`, t.object('a', { external: false }), APPLY_PATCH), 200);
    expect(await t.values('a')).to.deep.equal({ replicas: 5, version: 'v18', size: '10Gi', external: false });
  });

  it('pins a default that a JSON patch names inside a list item', async () => {
    await t.create('a', { databases: [{ name: 'x' }, { name: 'y' }] });
    answer(
      await t.api.patch(item, [{ op: 'add', path: '/spec/databases/1/encoding', value: 'UTF8' }], JSON_PATCH),
      200,
    );
    expect(await t.values('a')).to.deep.equal({ databases: [{ name: 'x' }, { name: 'y', encoding: 'UTF8' }] });
  });

  it('shows a stored null or wrong type, and writes neither back changed', async () => {
    const values = { replicas: null, resources: 'lots' };
    await t.api.must('post', t.releases, foreignRelease('postgres-a', values, { labels: identity('Postgres', 'a') }));
    const read = await t.api.must('get', item);
    expect(read.spec).to.include(values);
    answer(await t.api.put(item, { ...read, spec: { ...read.spec, external: true } }), 200);
    expect(await t.values('a')).to.deep.equal({ ...values, external: true });
  });

  it('holds storageClass immutable, also where its old value was only a default', async () => {
    await t.create('a');
    expect(causeFields(answer(await t.api.patch(item, { spec: { storageClass: 'fast' } }), 422))).to.deep.equal([
      'spec.storageClass',
    ]);
    answer(await t.api.patch(item, { spec: { storageClass: '' } }), 200);
  });

  it('only warns the exempt groups of a bad spec', async () => {
    const hook = t.cluster.as('hook', ['system:masters', 'system:serviceaccounts:cozy-system']);
    const reply = await hook.post(t.path, t.object('a', { version: 'v99' }));
    answer(reply, 201);
    expect(reply.warnings.join()).to.include('spec.version');
  });

  it('serves every verb for a release that lacks the prefix', async () => {
    await t.api.must('post', t.releases, foreignRelease('a', {}, { labels: identity('Postgres', 'a') }));
    await until('the list', async () => (await t.api.must('get', t.path)).items[0]?.metadata.name === 'a');
    answer(await t.api.get(item), 200);
    expect(answer(await t.post('a'), 409).reason).to.equal('AlreadyExists');
    expect(answer(await t.api.patch(item, { spec: { replicas: 3 } }), 200).spec.replicas).to.equal(3);
    answer(await t.api.delete(item), 200);
    expect(await t.releaseCount()).to.equal(0);
  });

  it('explains a name that something else holds', async () => {
    await t.api.must('post', t.releases, foreignRelease('postgres-a', {}, { labels: identity('Tenant', 'a') }));
    expect(answer(await t.post('a'), 409).message).to.match(/HelmRelease "postgres-a".*kind Tenant/);
  });

  it('names the key that is too long once it is prefixed', async () => {
    const status = answer(await t.post('a', {}, { labels: { ['k'.repeat(46)]: 'v' } }), 422);
    expect(causeFields(status)).to.deep.equal(['metadata.labels']);
    expect(status.message).to.include('apps.cozystack.io-');
    await t.create('a', {}, { labels: { ['k'.repeat(45)]: 'v' } });
  });

  for (const spec of ['text', 7, [], { _cluster: {} }]) {
    it(`refuses the spec ${JSON.stringify(spec)} with 400`, async () => {
      answer(await t.post('a', spec), 400);
      await t.create('a');
      answer(await t.api.patch(item, { spec }), 400);
    });
  }

  it('passes on what Flux reports', async () => {
    await t.create('a');
    const condition = (type) => ({
      type,
      status: 'True',
      reason: 'R',
      message: '',
      observedGeneration: 1,
      lastTransitionTime: '2026-01-01T00:00:00Z',
    });
    const conditions = ['Released', 'Reconciling', 'Ready'].map(condition);
    await t.api.must('patch', `${stored}/status`, {
      status: { observedGeneration: 1, lastAttemptedRevision: '1+a', conditions },
    });
    expect((await t.api.must('get', item)).status).to.deep.equal({
      observedGeneration: 1,
      version: '1+a',
      conditions: [conditions[0], conditions[2]],
    });
  });
});

describe('release settings', () => {
  const flags = {
    helmreleaseInterval: parseDuration('90s'),
    helmreleaseRetryInterval: parseDuration('1500ms'),
    helmreleaseInstallTimeout: parseDuration('1h'),
    helmreleaseUpgradeTimeout: parseDuration('2m'),
    helmreleaseMaxHistory: 0,
  };
  function settings(annotations, release = {}) {
    const prefixed = Object.entries(annotations).map(([key, value]) => [`release.cozystack.io/helm-${key}`, value]);
    const source = definition('Widget', '', Object.fromEntries(prefixed));
    Object.assign(source.spec.release, release);
    return JSON.parse(JSON.stringify(releaseSettings(source, flags)));
  }

  it('spells durations as Go does, and writes out an unlimited history', () => {
    const { interval, maxHistory, install } = settings({});
    expect([interval, maxHistory, install.strategy.retryInterval]).to.deep.equal(['1m30s', 0, '1.5s']);
  });

  const timeouts = [
    [{}, ['1h0m0s', '2m0s']],
    [{ 'install-timeout': '15m' }, ['15m0s', '15m0s']],
    [{ 'install-timeout': '15m', 'upgrade-timeout': '1.5h' }, ['15m0s', '1h30m0s']],
    [{ 'install-timeout': '0s', 'upgrade-timeout': '' }, ['1h0m0s', '2m0s']],
  ];
  for (const [annotations, expected] of timeouts) {
    it(`takes the timeouts from ${JSON.stringify(annotations)}`, () => {
      const { install, upgrade } = settings(annotations);
      expect([install.timeout, upgrade.timeout]).to.deep.equal(expected);
    });
  }

  it('sets waiting and server-side apply for both actions', () => {
    const { install, upgrade } = settings({ 'install-disable-wait': ' TRUE ', 'server-side-apply': 'false' });
    expect(install).to.include({ disableWait: true, serverSideApply: false });
    expect(upgrade).to.include({ disableWait: true, serverSideApply: 'disabled' });
  });

  it('polls when there are health checks, unless the definition says otherwise', () => {
    const healthCheckExprs = [{ apiVersion: 'v1', kind: 'Pod', current: 'true' }];
    expect(settings({}, { healthCheckExprs })).to.deep.include({ healthCheckExprs, waitStrategy: { name: 'poller' } });
    expect(settings({}, { healthCheckExprs, waitStrategy: 'legacy' }).waitStrategy).to.deep.equal({ name: 'legacy' });
  });

  for (const bad of [{ 'install-timeout': '1d' }, { 'upgrade-timeout': '5us' }, { 'install-disable-wait': 'yes' }]) {
    it(`names the annotation in ${JSON.stringify(bad)}`, () =>
      expect(() => settings(bad)).to.throw(Object.keys(bad)[0]));
  }
});
