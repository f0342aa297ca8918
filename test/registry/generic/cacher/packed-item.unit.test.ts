import { expect } from 'chai';
import fc from 'fast-check';
import { EncodedItem, textOf } from '../../../../registry/generic/cacher/encoded-item.js';
import { compactItem, PackedItem, packText } from '../../../../registry/generic/cacher/packed-item.js';
import { itemOf } from '../../../../registry/generic/item.js';

const INFO = { columns: [], partialOnlyMetadata: ['finalizers'] } as const;
const parsed = (fragments: Iterable<Buffer>) => JSON.parse(String(Buffer.concat([...fragments])));
const objectWith = (metadata: object, spec: unknown): any => ({ apiVersion: 'v1', kind: 'Toy', metadata, spec });

describe('a packed item', () => {
  it('reads as an encoded one and as a plain one do, wherever its pieces end', () => {
    const text = fc
      .tuple(fc.constantFrom('a', 'é', '🙂', '"'), fc.nat(40_000))
      .map(([unit, count]) => unit.repeat(count));
    const finalizers = fc.constantFrom(undefined, ['hold']);
    const property = fc.property(text, text, finalizers, (note, spec, finalizers) => {
      const metadata = { name: 'a', uid: 'u', resourceVersion: '1', annotations: { note } };
      const object = objectWith({ ...metadata, finalizers }, spec);
      const encoded = textOf(object, INFO);
      const items = [new PackedItem(packText(encoded)), new EncodedItem(encoded), itemOf(object, [], ['finalizers'])];
      for (const item of items) {
        expect(parsed(item.json())).to.eql(objectWith(metadata, spec));
        expect(parsed(item.metadataJson())).to.eql({ ...metadata, ...(finalizers && { finalizers }) });
        expect(item.identity()).to.eql({ name: 'a', uid: 'u', resourceVersion: '1' });
      }
    });
    fc.assert(property, { seed: 1, numRuns: 30 });
  });

  it('is what the cache keeps of an object that is far larger than its backing object', () => {
    const text = textOf(objectWith({ name: 'a' }, 'x'.repeat(100_000)), INFO);
    expect(compactItem(text, 90_000)).to.be.instanceOf(EncodedItem);
    expect(compactItem(text, 1000)).to.be.instanceOf(PackedItem);
    expect(Buffer.concat(packText(text).tail).length).to.be.below(1000);
  });
});
