import { deflateSync } from 'node:zlib';
import { expect } from 'chai';
import fc from 'fast-check';
import { annotationBytes, MAX_ANNOTATION_BYTES } from '../../../../apis/meta/annotation-size.js';
import { numberFrom } from '../../../../apis/meta/json.js';
import { RECORD_FORMAT } from '../../../../registry/backing/records.js';
import { pack } from '../../../../registry/generic/fieldmanager/packing.js';
import {
  fitAnnotations,
  readOwners,
  unpackedRecordBytes,
  unpackLastApplied,
} from '../../../../registry/generic/fieldmanager/record.js';
import { shapeOf } from '../../../../registry/generic/fieldmanager/shape.js';
import { entry, gadget, managerFor, ownedPaths } from './gadgets.js';
import { noise, noisyMap } from './incompressible.js';

const COPY = 'last-applied';
const FORMAT = { ...RECORD_FORMAT, lastAppliedKey: COPY };
const OWNERS_RECORD = 'apps.cozystack.io/managed-fields';
const LAST_APPLIED_RECORD = 'apps.cozystack.io/last-applied';
const packed = (text: string) => pack(text, FORMAT.dictionary);
const ENTRIES = [entry('one', { 'f:spec': { 'f:replicas': {} } }, { time: '2026-01-01T00:00:00Z' })];

function fit(annotations: Record<string, string>, entries: any[] = ENTRIES, object = gadget({})) {
  const warnings: string[] = [];
  const warn = (message: string) => void warnings.push(message);
  return { fitted: fitAnnotations(FORMAT, { annotations, entries, object, shape: 'shape', warn }), warnings };
}

describe('the record of owners', () => {
  it('opens what format 1 wrote', () => {
    expect(
      readOwners(FORMAT, {
        [OWNERS_RECORD]: '1.shape.eLveMd4Si0Z2WX5eKlGuSq1IzC3IAXk0V7/MkGTLUZMSKCLgPjEy0zUw1DUwDDEwsAKjKKXaWACmPDRj',
      }),
    ).to.deep.equal({ entries: ENTRIES, shape: 'shape' });
    const annotations = { [LAST_APPLIED_RECORD]: '1.eLveMd4Sq1aCCtXWAgAXwgQa' };
    expect(unpackLastApplied(FORMAT, annotations)).to.deep.equal({ [COPY]: '{"spec":{}}' });
  });

  it('reads before-first-apply as cozystack-api, unless a caller cleared the owners', () => {
    const copy = { 'f:annotations': { 'f:kubectl.kubernetes.io/last-applied-configuration': {} } };
    const found = entry(
      'before-first-apply',
      { 'f:metadata': copy, 'f:spec': { 'f:size': {} } },
      { operation: 'Update' },
    );
    const entries = [...ENTRIES, found];
    const managedFields = readOwners(FORMAT, {
      [OWNERS_RECORD]: `1.shape.${packed(JSON.stringify(entries))}`,
    })?.entries;
    expect(ownedPaths(gadget({}, { managedFields }))).to.deep.equal({
      one: ['spec.replicas'],
      'cozystack-api': ['spec.size'],
    });
    expect(readOwners(FORMAT, fit({}, entries).fitted)?.entries).to.deep.equal(managedFields);
    const request = { annotations: {}, entries, object: gadget({}), shape: 'shape', warn: expect.fail };
    expect(readOwners(FORMAT, fitAnnotations(FORMAT, { ...request, cleared: true }))?.entries).to.deep.equal(entries);
  });

  it('still digests shapes as format 1 did', () => {
    expect(shapeOf(gadget({ size: 'a', disks: [{ name: 'x' }] }, { labels: { a: 'b' } }))).to.equal('doBIpKEmWsi7');
  });

  it('is added next to the other annotations, and removed with the last entry', () => {
    const { fitted, warnings } = fit({ a: 'b', [COPY]: '{}' });
    expect(fitted).to.have.keys('a', COPY, OWNERS_RECORD);
    expect(readOwners(FORMAT, fitted)?.entries).to.deep.equal(ENTRIES);
    expect(warnings).to.be.empty;
    expect(fit(fitted, []).fitted).to.deep.equal({ a: 'b', [COPY]: '{}' });
  });

  it('keeps the bytes of another compressor while they say the same', () => {
    const stored = {
      [OWNERS_RECORD]: `1.shape.${deflateSync(JSON.stringify(ENTRIES), { level: 0 }).toString('base64')}`,
    };
    expect(fit(stored).fitted).to.deep.equal(stored);
  });

  for (const [what, record] of [
    ['empty', ''],
    ['of a later format', `2.shape.${packed(JSON.stringify(ENTRIES))}`],
    ['not JSON', `1.shape.${packed('[')}`],
    ['not a list of entries', `1.shape.${packed('[{"manager":1}]')}`],
    ['a compression bomb', `1.shape.${packed(`[${' '.repeat(9 << 20)}]`)}`],
  ] as const) {
    it(`reads as missing when it is ${what}`, () =>
      expect(readOwners(FORMAT, { [OWNERS_RECORD]: record })).to.be.undefined);
  }

  it('never reads as other owners when it is damaged', () => {
    const record = fit({}).fitted[OWNERS_RECORD]!;
    const property = fc.property(fc.nat(record.length), fc.nat(5), fc.string(), (at, cut, junk) => {
      const read = readOwners(FORMAT, { [OWNERS_RECORD]: record.slice(0, at) + junk + record.slice(at + cut) });
      expect(read?.entries ?? ENTRIES).to.deep.equal(ENTRIES);
    });
    fc.assert(property, { seed: 4, numRuns: 500 });
  });

  it('tells its unpacked size, up to a limit', () => {
    const { fitted } = fit({});
    const size = JSON.stringify(ENTRIES).length;
    const sizes = [Infinity, size, size - 1, 0].map((limit) => unpackedRecordBytes(FORMAT, fitted, limit));
    expect(sizes).to.deep.equal([size, size, Infinity, Infinity]);
    for (const annotations of [undefined, { [OWNERS_RECORD]: '1.shape.AAAA' }]) {
      expect(unpackedRecordBytes(FORMAT, annotations, 1000)).to.equal(0);
    }
  });

  describe('that is far larger than its object', () => {
    const keys = Array.from({ length: 10_000 }, (_, index) => `key${index}`);
    const env = Object.fromEntries(keys.map((key) => [key, 'a']));
    const entries = [entry('one', { 'f:spec': { 'f:env': Object.fromEntries(keys.map((key) => [`f:${key}`, {}])) } })];

    it('is coarsened with a warning, unless the object has grown to match', () => {
      const { fitted, warnings } = fit({}, entries, gadget({}, { managedFields: entries }));
      expect(unpackedRecordBytes(FORMAT, fitted, Infinity)).to.be.within(1, 1000);
      expect(warnings.join()).to.match(/8 times the size of the object.*coarser grain/);

      const exact = fit({}, entries, gadget({ env }));
      expect([readOwners(FORMAT, exact.fitted)?.entries, exact.warnings]).to.deep.equal([entries, []]);
    });

    it('is dropped with a warning if it is the number of managers that makes it so', () => {
      const { fitted, warnings } = fit(
        {},
        keys.map((key) => entry(key, { 'f:spec': {} }, { operation: 'Apply' })),
      );
      expect(fitted).to.deep.equal({});
      expect(warnings.join()).to.match(/8 times the size of the object.*is not kept/);
    });

    it('still opens if it is stored', () => {
      const stored = { [OWNERS_RECORD]: `1.shape.${packed(JSON.stringify(entries))}` };
      expect(readOwners(FORMAT, stored)?.entries).to.deep.equal(entries);
    });
  });

  describe('near the limit for annotations', () => {
    it("packs kubectl's copy, which reads back whole unless a newer one is there", () => {
      const copy = 'é'.repeat(MAX_ANNOTATION_BYTES / 2 - 10);
      const { fitted, warnings } = fit({ [COPY]: copy });
      expect(fitted).to.have.keys(LAST_APPLIED_RECORD, OWNERS_RECORD);
      expect(warnings).to.be.empty;
      expect(unpackLastApplied(FORMAT, fitted)[COPY]).to.equal(copy);
      expect(unpackLastApplied(FORMAT, { ...fitted, [COPY]: 'newer' })[COPY]).to.equal('newer');
    });

    it('drops ownership with a warning, and never goes past the limit for its sake', () => {
      const full = { a: noise(MAX_ANNOTATION_BYTES - 20) };
      const { fitted, warnings } = fit(full);
      expect(fitted).to.deep.equal(full);
      expect(warnings.join()).to.include('is not kept');
    });

    describe('with more owned keys than fit', () => {
      const fields = managerFor();
      const env = noisyMap(6000, 'a');
      const [first, second] = Object.keys(env) as [string, string];
      const apply = (live: any, manager: string, spec: object): any =>
        fields.apply({ live, config: gadget(spec), manager, force: false });
      let live: any;
      let result: ReturnType<typeof fit>;

      before(() => {
        const exact = apply(apply(undefined, 'small', { env: { x: 'a' } }), 'large', { env, size: 'a' });
        result = fit({}, exact.metadata.managedFields, exact);
        live = gadget(exact.spec, { managedFields: readOwners(FORMAT, result.fitted)?.entries });
      });

      it('coarsens only the large map, with a warning', () => {
        expect(annotationBytes(result.fitted)).to.be.below(1000);
        expect(result.warnings.join()).to.include('allows for annotations').and.include('coarser grain');
        expect(ownedPaths(live)).to.deep.equal({ large: ['spec.env.k:{}', 'spec.size'], small: ['spec.env.x'] });
      });

      it('still reports conflicts', () => {
        expect(() => apply(live, 'small', { env: { [first]: 'b' } })).to.throw('conflict with "large"');
      });

      it('claims nothing that was added behind its back', () => {
        const edited = { ...live, spec: { ...live.spec, env: { ...live.spec.env, added: 'a' } } };
        expect(apply(fields.creditUnowned(edited, edited), 'large', {}).spec.env).to.include({ added: 'a' });
      });

      it("still prunes, and spares another manager's keys", () => {
        expect(apply(live, 'large', { env: { [second]: 'a' } }).spec).to.deep.equal({ env: { x: 'a', [second]: 'a' } });
      });
    });
  });
});

describe('the shape of an object', () => {
  const spec = { size: 'a', ports: [{ port: 1 }] };
  const shape = shapeOf(gadget(spec));

  it('ignores scalars outside lists, order, spelling, status and empty metadata', () => {
    const same = gadget({ ports: [{ port: numberFrom('1.0') }], size: 'b' }, { uid: 'u', labels: {} });
    expect(shapeOf({ ...same, status: { ready: true } })).to.equal(shape);
  });

  it('changes with any key or list item', () => {
    const others = [gadget({ ...spec, note: 'a' }), gadget({ ...spec, ports: [{ port: 2 }] })];
    others.push(gadget(spec, { labels: { a: 'b' } }), gadget(spec, { finalizers: ['a'] }));
    expect(new Set([shape, ...others.map(shapeOf)]).size).to.equal(5);
  });
});
