import { expect } from 'chai';
import fc from 'fast-check';
import { decodeObjectMeta, validateObjectMeta } from '../../../apis/meta/object-meta.js';
import { StatusError } from '../../../apis/meta/status.js';
import { forAll, jsonValue, outcome, refusal } from '../samples.js';

describe('decodeObjectMeta', () => {
  it('drops what is unset, and keeps what was emptied', () => {
    const given = { name: 'a', uid: '', selfLink: '/a', creationTimestamp: null, labels: {}, finalizers: [] };
    expect(decodeObjectMeta(given)).to.deep.equal({ metadata: { name: 'a', labels: {}, finalizers: [] }, unknown: [] });
    expect(decodeObjectMeta(undefined).metadata).to.deep.equal({});
  });

  it('reports unknown fields', () => {
    const { unknown } = decodeObjectMeta({ Name: 'a', constructor: 1, ownerReferences: [{ namespace: 'b' }] });
    expect(unknown).to.deep.equal(['metadata.Name', 'metadata.constructor', 'metadata.ownerReferences[0].namespace']);
  });

  it('writes times in UTC', () => {
    const { metadata } = decodeObjectMeta({ creationTimestamp: '2026-01-01T01:00:00.5+02:00' });
    expect(metadata.creationTimestamp).to.equal('2025-12-31T23:00:00Z');
  });

  it('names the field that has a wrong type', () => {
    expect(refusal(() => decodeObjectMeta({ labels: { a: true } })).message).to.include('metadata.labels[a]');
    expect(refusal(() => decodeObjectMeta({ managedFields: [1] })).message).to.include('metadata.managedFields[0]');
  });

  it('gives a 400, or metadata that can be validated and decodes to itself, for any value', () => {
    const key = fc.constantFrom('name', 'generation', 'labels', 'annotations', 'finalizers', 'ownerReferences');
    const check = (given: any) => {
      const result = outcome(() => decodeObjectMeta(given));
      if (result instanceof StatusError) return expect(result.code).to.equal(400);
      expect(validateObjectMeta(result.metadata)).to.be.an('array');
      expect(decodeObjectMeta(result.metadata)).to.deep.equal({ metadata: result.metadata, unknown: [] });
    };
    forAll(fc.dictionary(key, jsonValue, { maxKeys: 2 }), check, 1000);
  });
});

describe('validateObjectMeta', () => {
  it('allows no new finalizer on an object that is being deleted', () => {
    const previous = { deletionTimestamp: '2026-01-01T00:00:00Z', finalizers: ['x/a', 'x/b'] };
    expect(validateObjectMeta({ finalizers: ['x/b'] }, previous)).to.deep.equal([]);
    expect(validateObjectMeta({ finalizers: ['x/c'] }, { finalizers: [] })).to.deep.equal([]);
    const [error] = validateObjectMeta({ finalizers: ['x/c'] }, previous);
    expect(error).to.include({ field: 'metadata.finalizers', reason: 'FieldValueForbidden' });
  });

  it('judges only the keys that are new', () => {
    const metadata = { labels: { _old: 'a' }, annotations: { _old: 'a' } };
    expect(validateObjectMeta(metadata)).to.have.length(2);
    expect(validateObjectMeta(metadata, metadata)).to.deep.equal([]);
  });

  it('reports a bounded number of faults', () => {
    expect(validateObjectMeta({ finalizers: Array(100_000).fill('-') })).to.have.length(100);
  });
});
