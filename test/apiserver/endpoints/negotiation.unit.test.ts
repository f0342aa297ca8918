import { expect } from 'chai';
import fc from 'fast-check';
import { parseAccept } from '../../../apiserver/endpoints/media-type.js';
import { choose, LIST, OBJECT, STREAM } from '../../../apiserver/endpoints/negotiation.js';

const as = (kind: string, version = 'v1', type = 'application/json') => `${type};as=${kind};g=meta.k8s.io;v=${version}`;

function chosen(accept: string | undefined, offer = OBJECT) {
  const found = choose(accept, offer);
  return found && [found.type, found.conversion?.kind, found.conversion?.version].filter(Boolean).join(' ');
}

describe('content negotiation', () => {
  const protobuf = 'application/vnd.kubernetes.protobuf';
  const cases: [string | undefined, string | undefined][] = [
    [undefined, 'application/json'],
    [' ', 'application/json'],
    ['application/*', 'application/json'],
    ['Application/YAML', 'application/yaml'],
    ['*/*, application/yaml', 'application/yaml'],
    ['application/json;q=0.5, application/yaml;q=0.9', 'application/yaml'],
    ['application/json;q=0, application/yaml;q=0.1', 'application/yaml'],
    ['text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8', 'application/json'],
    ['text/html, image/gif, *; q=.2', 'application/json'],
    ['application/json; charset=utf-8', 'application/json'],
    [`${as('Table')},${as('Table', 'v1beta1')},application/json`, 'application/json Table v1'],
    [`${as('Table', 'v2')}, ${as('Table', 'v1beta1')}`, 'application/json Table v1beta1'],
    ['application/json; as="Table"; g="meta.k8s.io"; v=v1', 'application/json Table v1'],
    [
      `${as('PartialObjectMetadata', 'v1', protobuf)},${as('PartialObjectMetadata')}`,
      'application/json PartialObjectMetadata v1',
    ],
    ['application/json;as=Table', undefined],
    ['application/json;stream=other', undefined],
    [as('PartialObjectMetadataList'), undefined],
    [protobuf, undefined],
    ['text/*', undefined],
  ];
  for (const [accept, expected] of cases) {
    it(`answers ${JSON.stringify(accept)} with ${expected ?? 'nothing'}`, () =>
      expect(chosen(accept)).to.equal(expected));
  }

  it('offers a list only as a list, and a watch only as JSON', () => {
    expect(chosen(as('PartialObjectMetadata'), LIST)).to.equal(undefined);
    expect(chosen('application/yaml', STREAM)).to.equal(undefined);
    expect(chosen('application/yaml, application/json;stream=watch', STREAM)).to.equal('application/json');
  });

  it('reads back any quoted parameter', () => {
    const property = fc.property(fc.string(), (value) => {
      const [clause, ...others] = parseAccept(`a/b; x="${value.replace(/["\\]/g, '\\$&')}"; y=1, c/d`);
      expect(Object.entries(clause.parameters)).to.eql([
        ['x', value],
        ['y', '1'],
      ]);
      expect(others.map(({ type, parameters }) => [type, Object.keys(parameters)])).to.eql([['c/d', []]]);
    });
    fc.assert(property, { seed: 1 });
  });

  it('chooses only what is offered, whatever the header holds', () => {
    const words = [
      ...',;="\\ */',
      'q=',
      '0.5',
      'NaN',
      '__proto__',
      'application/json',
      'application/yaml',
      as('Table'),
    ];
    const header = fc.array(fc.oneof(fc.constantFrom(...words), fc.string({ maxLength: 2 })), { maxLength: 20 });
    const property = fc.property(header, (parts) => {
      const found = choose(parts.join(''), OBJECT);
      expect(found?.type).to.be.oneOf([undefined, ...OBJECT.types]);
      expect(found?.conversion).to.be.oneOf([undefined, ...OBJECT.conversions]);
      expect(choose(`application/json;q=0.001,${parts.join('')}`, OBJECT)).to.exist;
    });
    fc.assert(property, { seed: 2, numRuns: 1000 });
  });
});
