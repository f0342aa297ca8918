import { expect } from 'chai';
import fc from 'fast-check';
import { RE2JS } from 're2js';
import { sourceFor } from '../../../../registry/core/taps/source.js';

const DIGEST = `sha256:${'ab'.repeat(32)}`;
const plain = (value: unknown) => JSON.parse(JSON.stringify(value));

describe("a tap's source", () => {
  for (const [input, name, url, ref] of [
    [{ url: 'oci://ghcr.io/Acme/my.repo:v1' }, 'tap-acme-my-repo', 'oci://ghcr.io/Acme/my.repo', { tag: 'v1' }],
    [{ url: 'oci://host:5000/repo' }, 'tap-repo', 'oci://host:5000/repo', { tag: 'latest' }],
    [{ url: 'oci://host/a/b/c__d:v1', tag: 'v2' }, 'tap-b-c-d', 'oci://host/a/b/c__d', { tag: 'v2' }],
    [{ url: `oci://host/repo@${DIGEST}` }, 'tap-repo', 'oci://host/repo', { digest: DIGEST }],
    [{ url: `oci://host/repo:v1@${DIGEST}` }, 'tap-repo', 'oci://host/repo', { tag: 'v1', digest: DIGEST }],
  ] as const) {
    it(`is made from ${input.url}`, () => {
      const { metadata, spec } = sourceFor(input);
      expect([metadata.name, plain(spec)]).to.eql([name, { url, interval: '5m0s', ref }]);
    });
  }

  it('is refused for a bad input, which is not quoted', () => {
    const url = 'oci://private/repo';
    for (const [input, message] of [
      [undefined, /spec.url is required/],
      [{ url: 'https://private/repo' }, /must start with oci:/],
      [{ url: 'oci://private:5000' }, /host and a repository/],
      [{ url: 'oci://private/' }, /host and a repository/],
      [{ url: 'oci://me:private@host/repo' }, /invalid digest/],
      [{ url: `${url}@${DIGEST.toUpperCase()}` }, /invalid digest/],
      [{ url, verify: { provider: 'notation', issuer: 'a', subject: 'b' } }, /provider/],
      [{ url, verify: { issuer: 'a' } }, /both issuer and subject/],
    ] as const) {
      const refusal = expect(() => sourceFor(input)).to.throw(message);
      refusal.with.property('code', 400);
      expect(() => sourceFor(input))
        .to.throw()
        .with.property('message')
        .that.does.not.include('private');
    }
  });

  it('gets back the parts of any reference', () => {
    const word = fc.stringMatching(/^[A-Za-z0-9][\w.-]{0,8}$/);
    const optional = <T>(value: fc.Arbitrary<T>) => fc.option(value, { nil: undefined });
    const parts = [fc.constantFrom('host', 'host:5000'), fc.array(word, { minLength: 1 }), optional(word)] as const;
    const property = fc.property(...parts, optional(fc.constant(DIGEST)), (host, path, tag, digest) => {
      const url = `oci://${host}/${path.join('/')}`;
      const { metadata, spec } = sourceFor({ url: url + (tag ? `:${tag}` : '') + (digest ? `@${digest}` : '') });
      expect(spec).to.deep.include({ url, ref: { tag: tag ?? (digest ? undefined : 'latest'), digest } });
      expect(metadata.name).to.match(/^tap-[a-z0-9-]+$/);
    });
    fc.assert(property, { seed: 16 });
  });

  it('verifies exactly the identity that was given', () => {
    const text = fc.string({ minLength: 1 });
    const property = fc.property(text, text, (subject, other) => {
      const { spec } = sourceFor({ url: 'oci://host/repo', verify: { issuer: 'issuer', subject } });
      const pattern = RE2JS.compile(spec!.verify!.matchOIDCIdentity![0].subject);
      const matched = [subject, other, other + subject, subject + other].filter((one) => pattern.matcher(one).find());
      expect([...new Set(matched)]).to.eql([subject]);
    });
    fc.assert(property, { seed: 16 });
  });
});
