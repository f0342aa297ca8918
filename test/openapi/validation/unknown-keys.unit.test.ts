import { expect } from 'chai';
import { unknownKeyWarnings } from '../../../openapi/validation/unknown-keys.js';

const box = { properties: { size: {}, storageClass: {} } };
const schema = {
  properties: {
    replicas: {},
    box,
    list: { items: box },
    map: { additionalProperties: box },
    embedded: { 'x-kubernetes-embedded-resource': true, properties: { metadata: { properties: { name: {} } }, box } },
    bare: { type: 'object' },
    open: { ...box, 'x-kubernetes-preserve-unknown-fields': true },
    closed: { ...box, additionalProperties: false },
    branched: { ...box, anyOf: [{ properties: { extra: {} } }], patternProperties: { '^x-': {} } },
  },
};

const paths = (spec, options?) => unknownKeyWarnings(schema, spec, options).map((text) => text.split('"')[1]);

describe('unknownKeyWarnings', () => {
  it('suggests a known key that is spelt alike', () => {
    expect(unknownKeyWarnings(schema, { replcas: 1, box: { STORAGECLASS: '', zzz: 1 } })).to.eql([
      'unknown field "spec.replcas" is kept; did you mean "replicas"?',
      'unknown field "spec.box.STORAGECLASS" is kept; did you mean "storageClass"?',
      'unknown field "spec.box.zzz" is kept',
    ]);
  });

  it('knows the apiVersion, kind and metadata of an embedded resource, and only there', () => {
    const resource = { apiVersion: 'v1', kind: 'Box', metadata: { labels: {} } };
    expect(paths({ embedded: { ...resource, sepc: {}, box: { kind: 'Box' } } })).to.eql([
      'spec.embedded.sepc',
      'spec.embedded.box.kind',
    ]);
  });

  it('looks into list items and map entries, and not into an unknown key', () => {
    const spec = { list: [{}, { a: 1 }], map: { any: { constructor: 1 } }, other: { a: 1 } };
    expect(paths(spec)).to.eql(['spec.list[1].a', 'spec.map.any.constructor', 'spec.other']);
  });

  it('says nothing where any key will do, or where validation speaks', () => {
    const spec = { bare: { a: 1 }, open: { a: 1 }, closed: { a: 1 }, branched: { extra: 1, 'x-a': 1 } };
    expect(paths(spec)).to.eql([]);
    expect(unknownKeyWarnings(schema.properties.open, { a: 1 })).to.eql([]);
    expect(unknownKeyWarnings({ properties: {} }, { a: 1 })).to.eql([]);
  });

  it('knows the paths that it is told of', () => {
    const known = [
      ['osImage', 'url'],
      ['box', 'zone'],
    ];
    expect(paths({ osImage: { url: '' }, box: { zone: 1, url: 1 } }, { known })).to.eql(['spec.box.url']);
  });

  it('does not repeat itself for what an update leaves alone', () => {
    const previous = { a: 1, b: 1, list: [{ c: 1 }] };
    expect(paths({ a: 1, b: 2, list: [{ size: 1 }, { c: 1 }] }, { previous })).to.eql(['spec.b']);
  });

  it('is bounded in number and length', () => {
    const spec = Object.fromEntries(Array.from({ length: 1000 }, (_, n) => [`${n}${'x'.repeat(2000)}`, 1]));
    const warnings = unknownKeyWarnings(schema, spec);
    expect(warnings).to.have.length(11);
    expect(warnings.join().length).to.be.below(4096);
  });
});
