import { expect } from 'chai';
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
