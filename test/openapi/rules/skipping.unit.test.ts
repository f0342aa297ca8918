import { expect } from 'chai';
import { RuleValidator } from '../../../openapi/rules/validate.js';
import { SchemaValidator } from '../../../openapi/validation/validate.js';

const schema = {
  type: 'object',
  properties: {
    port: { type: 'integer' },
    count: { type: 'integer', 'x-kubernetes-validations': [{ rule: 'self > 0' }] },
    zone: { type: 'string', 'x-kubernetes-validations': [{ rule: 'self == oldSelf' }] },
  },
};

async function fields(value, previous?) {
  const errors = new SchemaValidator(schema, 'spec').validate(value, previous);
  const ruleErrors = await new RuleValidator(schema, 'spec').validate(value, previous, errors);
  return [...errors, ...ruleErrors].map(({ field }) => field);
}

// Which errors stop the rules is in crd-comparison.test.ts.
describe('schema rules after a type error', () => {
  it('are skipped, and a cause says so', async () => {
    expect(await fields({ port: 'x', count: 0 })).to.eql(['spec.port', '<nil>']);
    expect(await fields({ port: 'x', zone: 'b' }, { zone: 'a' })).to.eql(['spec.port', '<nil>']);
  });

  it('add no cause if none applies to what the write changes', async () => {
    expect(await fields({ port: 'x', zone: 'a' })).to.eql(['spec.port']);
    expect(await fields({ port: 'x', zone: 'a', count: 0 }, { zone: 'a', count: 0 })).to.eql(['spec.port']);
  });

  it('run if the error is an old one, which does not refuse the write', async () => {
    expect(await fields({ port: 'x', count: 0, zone: 'b' }, { port: 'x', zone: 'a' })).to.eql([
      'spec.count',
      'spec.zone',
    ]);
  });
});
