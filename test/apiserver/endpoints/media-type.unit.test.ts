import { expect } from 'chai';
import { parseAccept } from '../../../apiserver/endpoints/media-type.js';

describe('a malformed Accept header', () => {
  const typesOf = (header: string) => parseAccept(header).map(({ type }) => type);

  it('gives a repeated parameter its first value', () => {
    expect(typesOf('application/yaml;q=0;q=1')).to.deep.equal([]);
    expect(typesOf('application/yaml;q=1;q=0')).to.deep.equal(['application/yaml']);
  });

  it('loses a parameter whose quote is not closed', () => {
    expect(typesOf('application/json;q="0')).to.deep.equal(['application/json']);
  });
});
