import { expect } from 'chai';
import { describeFieldError } from '../../../apis/meta/field-errors.js';
import { PlatformValues } from '../../../registry/apps/platform-defaults/values.js';
import { definition } from '../../support/objects.js';
import { failureOf, offlineKind } from './offline-kind.js';

const source = definition('Counter', {
  type: 'object',
  properties: {
    port: { type: 'integer' },
    count: { type: 'integer', 'x-kubernetes-validations': [{ rule: 'self > 0' }] },
  },
});
const spec = { port: 'x', count: 0 };

describe('a write with a wrong type and a broken rule', () => {
  it('is refused without running the rule', async () => {
    const { details } = await failureOf(offlineKind(source).create(spec));
    expect(details.causes.map(({ field }) => field)).to.eql(['spec.port', '<nil>']);
  });

  it('is warned of both where errors are Warnings', async () => {
    const kind = offlineKind(source, { specValidation: 'warn' });
    await kind.create(spec);
    expect(kind.warnings.map((text) => text.split(':')[0])).to.eql(['spec.port', 'spec.count']);
  });
});

describe('--spec-validation=strict', () => {
  const schema = {
    type: 'object',
    properties: {
      size: { type: 'string' },
      disks: { type: 'array', items: { type: 'object', properties: { name: { type: 'string' } } } },
      free: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
    },
  };
  const rules = { 'apps.cozystack.io/create-defaults': '[{"path": "zone", "value": "a"}]' };
  const strict = (policy = {}) =>
    offlineKind(definition('Box', schema, rules), { specValidation: 'strict', ...policy });
  const causesOf = async (call) => (await failureOf(call)).details.causes.map(describeFieldError);

  it('names unknown keys in the same 422 as other errors, and warns of none', async () => {
    const kind = strict();
    expect(await causesOf(kind.create({ size: 1, sise: '', disks: [{ running: true }] }))).to.eql([
      'spec.size: Invalid value: "integer": spec.size in body must be of type string: "integer"',
      'spec.sise: Forbidden: unknown field; did you mean "size"?',
      'spec.disks[0].running: Forbidden: unknown field',
    ]);
    expect(kind.warnings).to.eql([]);
  });

  it("takes free-form keys and the platform's", async () => {
    const kind = strict();
    kind.values = new PlatformValues({
      'values.yaml': btoa('_cluster: {}'),
      'application-defaults.yaml': btoa('boxs: {rack: one}'),
    });
    await kind.create({ free: { any: 1 }, zone: 'b', rack: 'two' });
    await kind.patch({ spec: { zone: 'c', rack: 'three' } });
    expect(await kind.stored()).to.eql({ free: { any: 1 }, zone: 'c', rack: 'three' });
  });

  it('lets a stored unknown key stay or go, but not change', async () => {
    const kind = strict();
    await kind.create({});
    await kind.editRelease((release) => ({ ...release, spec: { ...release.spec, values: { old: 1 } } }));
    await kind.put({ old: 1, size: '1Gi' });
    expect(await causesOf(kind.apply({ more: 1 }))).to.eql(['spec.more: Forbidden: unknown field']);
    expect(await causesOf(kind.patch({ spec: { old: 2 } }))).to.eql(['spec.old: Forbidden: unknown field']);
    expect((await kind.patch({ spec: { old: null } })).spec).not.to.have.property('old');
  });

  it('only warns the exempt groups', async () => {
    const kind = strict({ specValidationExemptGroups: ['system:authenticated'] });
    await kind.create({ sise: '' });
    expect(kind.warnings).to.eql(['unknown field "spec.sise" is kept; did you mean "size"?']);
  });
});
