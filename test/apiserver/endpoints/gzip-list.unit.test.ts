import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { expect } from 'chai';
import fc from 'fast-check';
import { gzipList } from '../../../apiserver/endpoints/gzip-list.js';
import { itemOf, type Item } from '../../../registry/generic/item.js';

const item = (name: string, size = 10) => itemOf({ metadata: { name }, spec: 'é'.repeat(size) }, []);
const inflated = async (items: Item[]) =>
  gunzipSync(await buffer(gzipList(Buffer.from('['), items, Buffer.from(']')))).toString();
const plain = (items: Item[]) => `[${items.map((one) => one.json()).join(',')}]`;

describe('a list compressed in runs', () => {
  it('inflates to the plain list, whatever was changed, added, removed or left out since the last', async () => {
    const items = Array.from({ length: 300 }, (_, index) => item(`first-${index}`));
    const step = fc.record({ at: fc.nat(300), removed: fc.nat(2), added: fc.nat(2), from: fc.nat(130) });
    let version = 0;
    const agrees = fc.asyncProperty(step, async ({ at, removed, added, from }) => {
      items.splice(at, removed, ...Array.from({ length: added }, () => item(`later-${++version}`)));
      for (const listed of [items, items.slice(from)]) expect(await inflated(listed)).to.equal(plain(listed));
    });
    await fc.assert(agrees, { seed: 1, numRuns: 150 });
  });

  it('holds no items, or very large ones', async () => {
    const large = Array.from({ length: 5 }, (_, index) => item(`large-${index}`, 400_000));
    for (const items of [[], large, large]) expect((await inflated(items)) === plain(items)).to.equal(true);
  });
});
