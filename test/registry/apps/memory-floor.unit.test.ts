import { expect } from 'chai';
import { ExactNumber } from '../../../apis/meta/json.js';
import { validateMemory } from '../../../registry/apps/kinds/memory-floor.js';
import { definition } from '../../support/objects.js';
import { platformValues } from '../../support/platform-values.js';
import { failureOf, offlineKind } from './offline-kind.js';

const QUANTITY = { 'x-kubernetes-int-or-string': true };
const object = (properties: object) => ({ type: 'object', properties });
const resources = object({ cpu: QUANTITY, memory: QUANTITY });
const resourcesPreset = { type: 'string' };
const WORKLOAD = object({ resources, resourcesPreset });
const sized = (memory: unknown) => ({ resources: { memory } });

describe('the memory floor', () => {
  const PATH = 'spec.resources.memory';
  const fieldsOf = (errors: { field: string }[]) => errors.map(({ field }) => field);
  const refused = async (write: Promise<unknown>) => {
    const error = await failureOf(write);
    expect(error.code).to.equal(422);
    return fieldsOf(error.details.causes);
  };

  it('takes 1Mi and more, and no value', () => {
    for (const memory of ['1Mi', '1024Ki', 1_048_576, '1048576', '0.5Gi', '2e6', 1e21, null, undefined]) {
      expect(validateMemory(WORKLOAD, sized(memory)), String(memory)).to.eql([]);
    }
  });

  it('refuses less, and what is no quantity', () => {
    const messageFor = (memory) => validateMemory(WORKLOAD, sized(memory))[0]?.message;
    const small = [8, '8', 0, '0Gi', '-1Gi', '512m', '1M', 1_048_575, '1e-999999999', new ExactNumber('8.0')];
    for (const memory of small) expect(messageFor(memory), String(memory)).to.include('at least 1Mi');
    for (const memory of ['', 'lots', '1GB', ' 1Gi', '1e999999999', true, {}, ['1Gi']]) {
      expect(messageFor(memory), String(memory)).to.include('must be a quantity');
    }
  });

  it('takes the stored value in any spelling, and no other small one', () => {
    const passes = (memory, stored) => validateMemory(WORKLOAD, sized(memory), sized(stored)).length === 0;
    expect([passes(8, 8), passes('8', 8), passes('1Ki', 1024), passes('lots', 'lots')]).not.to.include(false);
    expect([passes(9, 8), passes(8, '8Gi'), passes(0, 'lots'), passes(0, null)]).not.to.include(true);
  });

  it("judges declared workloads at any depth, and nobody else's `memory`", () => {
    const schema = object({
      controlPlane: object({ apiServer: WORKLOAD, scheduler: WORKLOAD }),
      list: { type: 'array', items: WORKLOAD },
      map: { type: 'object', additionalProperties: WORKLOAD },
      free: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
      noPreset: object({ resources }),
      noCpu: object({ resourcesPreset, resources: object({ memory: QUANTITY }) }),
      counted: object({ resourcesPreset, resources: object({ cpu: QUANTITY, memory: { type: 'integer' } }) }),
      named: object({ resourcesPreset, resourceQuotas: resources }),
    });
    const small = sized(8);
    const spec = {
      ...Object.fromEntries(['free', 'noPreset', 'noCpu', 'counted', 'undeclared'].map((key) => [key, small])),
      controlPlane: { apiServer: small, scheduler: small },
      list: [small],
      map: { a: small },
      named: { resourceQuotas: { memory: 8 } },
    };
    expect(fieldsOf(validateMemory(schema, spec))).to.eql([
      'spec.controlPlane.apiServer.resources.memory',
      'spec.controlPlane.scheduler.resources.memory',
    ]);
  });

  it("joins the schema's errors in one 422, with one cause for a field", async () => {
    const kind = offlineKind(definition('Cache', WORKLOAD));
    const both = await refused(kind.create({ ...sized(8), resourcesPreset: 1 }));
    expect(both).to.have.members([PATH, 'spec.resourcesPreset']);
    expect(await refused(kind.create(sized(true)))).to.eql([PATH]);
  });

  it('lets an old value stay through other edits, and not come back once it is repaired', async () => {
    const kind = offlineKind(definition('Cache', WORKLOAD));
    await kind.create(sized('1Gi'));
    const release = await kind.release();
    await kind.storage.update({ ...release, spec: { ...release.spec, values: sized(8) } }, {});
    await kind.put({ resources: { memory: '8', cpu: 1 } });
    await kind.patch({ spec: sized('8Gi') });
    for (const write of [() => kind.put(sized(8)), () => kind.patch({ spec: sized(8) })]) {
      expect(await refused(write())).to.eql([PATH]);
    }
    expect(await kind.stored()).to.eql({ resources: { memory: '8Gi', cpu: 1 } });
  });

  it("does not judge a schema's default that the write leaves out", async () => {
    const withDefault = { ...object({ cpu: QUANTITY, memory: { ...QUANTITY, default: 0 } }), default: {} };
    const kind = offlineKind(definition('Cache', object({ resources: withDefault, resourcesPreset })));
    const { spec } = await kind.create({});
    expect(spec).to.eql(sized(0));
    await kind.put({ ...spec, resourcesPreset: 'small' });
    expect(await kind.stored()).to.eql({ resourcesPreset: 'small' });
  });

  for (const policy of [{ specValidation: 'warn' }, { specValidationExemptGroups: ['system:authenticated'] }]) {
    it(`holds under ${JSON.stringify(policy)}`, async () => {
      const kind = offlineKind(definition('Cache', WORKLOAD), policy);
      expect(await refused(kind.apply({ ...sized(8), resourcesPreset: 1 }))).to.eql([PATH]);
    });
  }

  it('blames the platform for a platform default below it, on a create and on a refresh', async () => {
    const kind = offlineKind(definition('Cache', WORKLOAD));
    const supply = (memory: string) => (kind.values = platformValues({}, `caches: {resources: {memory: ${memory}}}`));
    supply('8');
    const onCreate = await failureOf(kind.create({}));
    supply('1Gi');
    await kind.create({});
    supply('8');
    for (const { code, message } of [onCreate, await failureOf(kind.refresh())]) {
      expect(code).to.equal(500);
      expect(message).to.match(/platform default for .*resources.memory.*memory floor/);
    }
  });
});
