import { expect } from 'chai';
import { MAX_DEPTH } from '../../apis/codec/json-codec.js';
import { examineRelease } from '../../diagnostics/examine-release.js';
import { UnreadableValues } from '../../registry/apps/platform-defaults/values.js';

const examined = (values: unknown, examine = () => {}) => examineRelease({ spec: { values } } as any, examine);
const nested = (levels: number) => JSON.parse(`${'{"a":'.repeat(levels)}1${'}'.repeat(levels)}`);
const entries = (count: number) => Object.fromEntries(Array.from({ length: count }, (_, i) => [`k${i}`, {}]));

describe("examining a tenant's release", () => {
  it('goes ahead for whatever depth a request may have, and for long strings', async () => {
    let calls = 0;
    for (const values of [undefined, 'text', nested(MAX_DEPTH - 1), { a: 'x'.repeat(2 ** 20) }, entries(20_000)]) {
      expect(await examined(values, () => void calls++)).to.equal(undefined);
    }
    expect(calls).to.equal(5);
  });

  it('does not start on values that would cost too much', async () => {
    const never = () => expect.fail();
    expect(await examined(nested(MAX_DEPTH), never)).to.contain('levels deep');
    expect(await examined({ a: Array(100_000).fill(0) }, never)).to.contain('more than 50000 values');
    expect(await examined({ ['k'.repeat(20_000)]: entries(10_000) }, never)).to.contain('paths');
  });

  it("reports an error without its message, unless the platform's values are at fault", async () => {
    const throwing = (error: Error) => () => {
      throw error;
    };
    expect(await examined({}, throwing(new RangeError('s3cr3t')))).to.equal('it cannot be read (RangeError)');
    const error = new UnreadableValues('not a map');
    expect(await examined({}, throwing(error)).catch((thrown) => thrown)).to.equal(error);
  });
});
