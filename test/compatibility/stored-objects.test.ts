import { expect } from 'chai';
import { isObject } from '../../apis/meta/json.js';
import { NAMESPACE } from '../../hack/compatibility/cases.js';
import { APPLY_PATCH } from '../support/cluster.js';
import { application, releasesPath } from '../support/objects.js';
import { conditionOf } from '../support/readiness.js';
import { until } from '../support/until.js';
import { CORRECTED_READS, CORRECTED_WRITES } from './corrections.js';
import { releases } from './fixture.js';

/** Today's answer without what a later version may add: fields of the status, and conditions of other types. */
function withoutAdditions(today, released) {
  if (!isObject(today.status)) return today;
  const status = Object.fromEntries(Object.entries(today.status).filter(([key]) => key in (released.status ?? {})));
  const types = released.status?.conditions?.map(({ type }) => type);
  if (types) status.conditions = today.status.conditions?.filter(({ type }) => types.includes(type));
  return { ...today, status };
}

for (const { version, objects, upgraded } of releases) {
  describe(`what version ${version} stored`, () => {
    let cluster, versions;
    const read = (name) => cluster.admin.must('get', objects[name].url);
    const restoredVersion = (name) => versions[Object.keys(objects[name].stored)[0]];

    async function repeatSteps(name) {
      for (const { args, manifest, once } of objects[name].steps) {
        if (!once) await cluster.mustKubectl(['-n', NAMESPACE, ...args], manifest);
      }
    }

    before(async function () {
      this.timeout(120_000);
      ({ cluster, versions } = await upgraded());
    });

    for (const [name, { answer }] of Object.entries<any>(objects)) {
      const corrected = CORRECTED_READS[version]?.[name];
      it(`${name} reads the same${corrected ? `, except that ${corrected.what}` : ''}`, async () => {
        const expected = structuredClone(answer);
        expected.metadata.resourceVersion = restoredVersion(name);
        corrected?.change(expected);
        expect(withoutAdditions(await read(name), expected)).to.deep.equal(expected);
      });
    }

    it('still gives a conflict for a field with a named or a coarse owner', async () => {
      const [user] = Object.keys((objects['coarse-ownership'].answer as any).spec.users);
      const conflicts = [
        ['managers', { replicas: 1 }, 'scaler'],
        ['coarse-ownership', { users: { [user]: { replication: false } } }, 'ci'],
      ] as const;
      for (const [name, spec, owner] of conflicts) {
        const url = `${objects[name].url}?fieldManager=other`;
        const reply = await cluster.admin.patch(url, application('Postgres', name, spec), APPLY_PATCH);
        expect(reply.code, reply.text).to.equal(409);
        expect(reply.body.message).to.include(`conflict with "${owner}"`);
      }
    });

    for (const name of Object.keys(objects)) {
      const corrected = CORRECTED_WRITES[version]?.[name];
      it(`${name} ${corrected ? `changes once, since ${corrected.what}` : 'is left alone by its manifests'}`, async () => {
        let { metadata } = await read(name);
        if (corrected) {
          await repeatSteps(name);
          ({ metadata } = await read(name));
          expect(metadata.generation).to.equal((objects[name].answer as any).metadata.generation + 1);
          const release = await cluster.admin.must('get', `${releasesPath(NAMESPACE)}/postgres-${name}`);
          expect(release.spec.values).to.deep.equal(corrected.values);
        } else {
          expect(metadata.resourceVersion).to.equal(restoredVersion(name));
        }
        await repeatSteps(name);
        expect((await read(name)).metadata).to.deep.equal(metadata);
      });
    }

    it("keeps a pool's platform defaults after the platform has chosen others", async () => {
      await cluster.setPlatformValues(
        '_cluster: {worker-image: {catalog: "true", factory-url: "https://new.example.com", installer-repository: new}}',
      );
      for (const name of ['demo-applied', 'demo-replaced', 'demo-own-image']) {
        await repeatSteps(name);
        expect((await read(name)).metadata.resourceVersion).to.equal(restoredVersion(name));
      }
    });

    it('has status records that the controller leaves alone until a workload changes', async () => {
      const monitor = `/apis/cozystack.io/v1alpha1/namespaces/${NAMESPACE}/workloadmonitors/unhealthy/status`;
      expect((await read('unhealthy')).metadata.resourceVersion).to.equal(restoredVersion('unhealthy'));
      await cluster.admin.must('patch', monitor, { status: { operational: true } });
      await until('the recovery', async () => conditionOf(await read('unhealthy'), 'WorkloadsReady').status === 'True');
      // The controller has now shown that it runs, so it has had its chance to rewrite the other record.
      expect((await read('shop')).metadata.resourceVersion).to.equal(restoredVersion('shop'));
    });
  });
}
