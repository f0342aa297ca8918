import { expect } from 'chai';
import { twinCrd } from '../../../../hack/bench/twin-crd.js';
import { GROUP, side, testStage } from '../../../apiserver/admission/stage.js';
import { APPLY_PATCH, JSON_PATCH } from '../../../support/cluster.js';
import { application, APPS, appsPath, definition, TWIN_GROUP } from '../../../support/objects.js';
import { answer, databases, kindIn } from '../fixture.js';

const SCHEMA = { type: 'object', properties: { replicas: { type: 'integer', default: 2, maximum: 9 } } };
const scale = (spec, metadata = {}) => ({
  apiVersion: 'autoscaling/v1',
  kind: 'Scale',
  metadata: { name: 'a', ...metadata },
  spec,
});

/** Each is sent to an object whose three replicas an applier owns. */
const WRITES = {
  'a GET': [200, (api, url) => api.get(url)],
  'a PUT': [200, (api, url) => api.put(url, scale({ replicas: 4 }))],
  'a PUT of a stale version': [409, (api, url) => api.put(url, scale({ replicas: 4 }, { resourceVersion: '1' }))],
  'a PUT with another name': [400, (api, url) => api.put(url, scale({ replicas: 4 }, { name: 'b' }))],
  'a dry run': [200, (api, url) => api.put(`${url}&dryRun=All`, scale({ replicas: 4 }))],
  'a merge patch': [200, (api, url) => api.patch(url, { spec: { replicas: 4 } })],
  'a patch of its labels and status': [
    200,
    (api, url) => api.patch(url, { metadata: { labels: { a: 'b' } }, status: { replicas: 7 } }),
  ],
  'a JSON patch': [
    200,
    (api, url) => api.patch(url, [{ op: 'replace', path: '/spec/replicas', value: 5 }], JSON_PATCH),
  ],
  'a negative count': [422, (api, url) => api.patch(url, { spec: { replicas: -1 } })],
  'a count that is text': [422, (api, url) => api.patch(url, { spec: { replicas: 'a' } })],
  'a count that the schema refuses': [422, (api, url) => api.patch(url, { spec: { replicas: 10 } })],
  'an apply that conflicts': [409, (api, url) => api.patch(url, scale({ replicas: 4 }), APPLY_PATCH)],
  'an apply of the same count': [200, (api, url) => api.patch(url, scale({ replicas: 3 }), APPLY_PATCH)],
  'a delete': [405, (api, url) => api.delete(url)],
  'a GET of a missing object': [404, (api, url) => api.get(url.replace('/a/', '/b/'))],
};

describe('the scale subresource', () => {
  const ACCORDION = definition('Accordion', SCHEMA);
  before(async () => {
    const { cluster } = await databases();
    const crd: any = twinCrd(ACCORDION.spec.application, SCHEMA);
    crd.spec.versions[0].subresources.scale = {
      specReplicasPath: '.spec.replicas',
      statusReplicasPath: '.status.replicas',
    };
    await Promise.all([cluster.define(ACCORDION), cluster.installCrd(crd)]);
  });

  describe('answers as for a CRD', () => {
    for (const [name, [code, send]] of Object.entries<any>(WRITES)) {
      it(`${name}: ${code}`, async () => {
        const { api, namespace } = await kindIn('Accordion', 'accordions', 'accordion-');
        const outcomeOn = async (group) => {
          const url = `/apis/${group}/v1alpha1/namespaces/${namespace}/accordions/a`;
          const manifest = { ...application('Accordion', 'a', { replicas: 3 }), apiVersion: `${group}/v1alpha1` };
          await api.must('patch', `${url}?fieldManager=gitops`, manifest, APPLY_PATCH);
          const { code, body } = await send(api, `${url}/scale?fieldManager=scaler`);
          const { spec, metadata } = await api.must('get', url);
          const owners = (metadata.managedFields ?? []).map(({ manager, operation, subresource, fieldsV1 }) => [
            manager,
            operation,
            subresource,
            fieldsV1,
          ]);
          return {
            code,
            shown: code === 200 ? [body.apiVersion, body.kind, body.spec, body.status] : body.reason,
            spec,
            labels: metadata.labels,
            owners,
          };
        };
        const [ours, theirs] = await Promise.all([GROUP, TWIN_GROUP].map(outcomeOn));
        expect(ours).to.eql(theirs);
        expect(ours.code).to.equal(code);
      });
    }
  });

  it('is used by kubectl, which can wait for Flux through it', async () => {
    const t = await databases();
    await t.create('db');
    const kubectl = (args) => t.cluster.kubectl(['-n', t.namespace, ...args.split(' ')]);
    expect((await kubectl('scale postgres/db --current-replicas=1 --replicas=3')).stderr).to.include('was 2');
    expect((await kubectl('scale postgres/db --current-replicas=2 --replicas=3')).status).to.equal(0);
    expect((await kubectl('get postgres db --subresource=scale')).stdout).to.match(
      /^NAME +DESIRED +AVAILABLE +AGE\ndb +3 +0 /,
    );
    const ready = {
      type: 'Ready',
      status: 'True',
      reason: 'UpgradeSucceeded',
      message: '',
      lastTransitionTime: '2026-01-01T00:00:00Z',
    };
    await t.api.must('patch', `${t.releases}/postgres-db/status`, {
      status: { observedGeneration: 2, conditions: [ready] },
    });
    expect((await kubectl('scale postgres/db --replicas=3 --timeout=30s')).status).to.equal(0);
  });

  // A CRD leaves a count of zero without an owner, and on Kubernetes 1.34 answers a forced apply with 500.
  it('takes a count that is left out for zero, and gives the field to whoever has scaled', async () => {
    const t = await kindIn('Accordion', 'accordions', 'accordion-');
    await t.create('a');
    const owner = async () =>
      (await t.api.must('get', `${t.path}/a`)).metadata.managedFields.find(({ subresource }) => subresource);
    await t.api.must('put', `${t.path}/a/scale?fieldManager=go`, scale({}));
    expect([(await t.values('a')).replicas, (await owner()).manager]).to.eql([0, 'go']);
    await t.api.must('patch', `${t.path}/a/scale?fieldManager=keda&force=true`, scale({ replicas: 4 }), APPLY_PATCH);
    expect([(await t.values('a')).replicas, (await owner()).manager]).to.eql([4, 'keda']);
  });

  it('stores a default that a patch names, but not one that a PUT sends back', async () => {
    const t = await databases();
    await t.create('db', { size: '1Gi' });
    const url = `${t.path}/db/scale`;
    await t.api.must('put', url, await t.api.must('get', url));
    expect(await t.values('db')).to.eql({ size: '1Gi' });
    await t.api.must('patch', url, { spec: { replicas: 2 } });
    expect(await t.values('db')).to.eql({ size: '1Gi', replicas: 2 });
  });

  it('goes through the policies on the application, and those on the subresource alone', async () => {
    const stage = await testStage();
    const namespace = await stage.cluster.namespace();
    const { path, object } = side(GROUP, namespace);
    await stage.admin.must('post', path, object('a'));
    await stage.policy(namespace, { validations: [{ expression: 'object.spec.replicas <= 5' }] });
    const resourceRules = [{ apiGroups: [GROUP], apiVersions: ['*'], resources: ['*/scale'], operations: ['UPDATE'] }];
    await stage.policy(namespace, {
      matchConstraints: { resourceRules },
      validations: [{ expression: 'object.spec.replicas > 0' }],
    });
    await stage.settle();
    const codes = [];
    for (const [url, replicas] of [
      ['a/scale', 6],
      ['a/scale', 0],
      ['a/scale', 5],
      ['a', 0],
    ]) {
      codes.push((await stage.admin.patch(`${path}/${url}`, { spec: { replicas } })).code);
    }
    await stage.clear();
    expect(codes).to.eql([422, 422, 200, 200]);
  });

  it('is discovered as a Scale, and only for a kind that has an integer count', async () => {
    const t = await databases();
    const { resources } = await (await t.cluster.server()).admin.must('get', APPS);
    expect(resources.find(({ name }) => name === 'postgreses/scale')).to.include({
      group: 'autoscaling',
      version: 'v1',
      kind: 'Scale',
    });
    expect(resources.map(({ name }) => name))
      .to.include('tenants/status')
      .and.not.to.include('tenants/scale');
    expect(answer(await t.api.get(`${appsPath(t.namespace, 'tenants')}/a/scale`), 404).details).to.eql({});
  });
});

describe('the status subresource', () => {
  it('shows the application, and takes no write', async () => {
    const t = await databases();
    const created = await t.create('db');
    expect(await t.api.must('get', `${t.path}/db/status`)).to.eql(created);
    answer(await t.api.put(`${t.path}/db/status`, created), 405);
    answer(await t.api.patch(`${t.path}/db/status`, { status: {} }), 405);
    answer(await t.api.get(`${t.path}/other/status`), 404);
  });
});
