import { expect } from 'chai';
import fc from 'fast-check';
import { secretDataOf } from '../../cmd/values-files.js';
import { PlatformValues } from '../../registry/apps/platform-defaults/values.js';

const VALUES = '_cluster:\n  host: é.example\n';
const DEFAULTS = 'postgreses:\n  size: 20Gi\n';

const base64 = (text: string) => Buffer.from(text).toString('base64');
const secret = (rest: object) =>
  JSON.stringify({ kind: 'Secret', metadata: { name: 'cozystack-values' }, ...rest }, null, 2);
const read = (file: string | Buffer, name = 'any.yaml') => secretDataOf(Buffer.from(file), name, ['postgreses']);

describe('a file of --values', () => {
  it('is known by its content', () => {
    expect(read(VALUES, 'application-defaults.yaml')).to.deep.equal({ 'values.yaml': base64(VALUES) });
    expect(read(DEFAULTS, 'values.yaml')).to.deep.equal({ 'application-defaults.yaml': base64(DEFAULTS) });
    expect(read('postgres: {}', 'application-defaults.yaml')).to.have.keys('application-defaults.yaml');
    expect(read('', 'application-defaults.yaml')).to.deep.equal({ 'application-defaults.yaml': '' });
  });

  it('may be a manifest of the Secret, where stringData wins', () => {
    const data = { 'values.yaml': base64('{}'), 'application-defaults.yaml': base64(DEFAULTS), other: '' };
    expect(read(secret({ data, stringData: { 'values.yaml': VALUES } }))).to.deep.equal({
      'values.yaml': base64(VALUES),
      'application-defaults.yaml': base64(DEFAULTS),
    });
  });

  it('gives the same values however it was saved', () => {
    const files = fc.constantFrom(VALUES, `---\n# note\n${VALUES}`, secret({ stringData: { 'values.yaml': VALUES } }));
    const encodings = fc.constantFrom<(text: string) => Buffer>(
      (text) => Buffer.from(text),
      (text) => Buffer.from(`\ufeff${text}`),
      (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
      (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
    );
    const property = fc.property(files, fc.constantFrom('\n', '\r\n'), encodings, (file, newline, encode) => {
      const values = new PlatformValues(read(encode(file.replaceAll('\n', newline))));
      expect(values.cluster).to.deep.equal({ host: 'é.example' });
    });
    fc.assert(property, { seed: 15 });
  });

  const MISTAKES = {
    'an empty file': ['', 'it is no values.yaml'],
    'another object': ['kind: ConfigMap\ndata: {a: s3cr3t}', 'it is no values.yaml'],
    'a misspelt plural': ['postgres: {size: s3cr3t}', 'it is no values.yaml'],
    'a list': ['[s3cr3t]', 'is not a map'],
    'bad YAML': ['_cluster: *s3cr3t', 'not valid YAML'],
    'two documents': [`${VALUES}---\n${DEFAULTS}`, 'several YAML documents'],
    'both in one': [VALUES + DEFAULTS, 'it has both'],
    'another Secret': [secret({ metadata: { name: 'other' } }), 'but not cozystack-values'],
    'a Secret without the keys': [secret({ stringData: { 'values.yml': 's3cr3t' } }), 'neither values.yaml nor'],
    'text under data': [secret({ data: { 'values.yaml': 'a: s3cr3t' } }), 'not base64'],
    'a map under stringData': [secret({ stringData: { 'values.yaml': { a: 's3cr3t' } } }), 'not a string'],
  };
  for (const [title, [file, message]] of Object.entries(MISTAKES)) {
    it(`cannot be ${title}`, () => {
      expect(() => read(file))
        .to.throw(message)
        .with.property('message')
        .not.contain('s3cr3t');
    });
  }
});
