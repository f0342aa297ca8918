import { once } from 'node:events';
import https from 'node:https';
import { json } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { expect } from 'chai';
import { MAX_BODY_BYTES } from '../../../apiserver/endpoints/request-body.js';
import { APPLY_PATCH } from '../../support/cluster.js';
import { twins, type Twins } from './twins.js';

const YAML = { 'content-type': 'application/yaml' };
const withSpec = (spec: string) => `{"metadata":{"name":"b"},"spec":${spec}}`;
const yamlWithSpec = (spec: string) => `metadata: {name: b}\nspec:\n${spec.replace(/^/gm, '  ')}\n`;

function aliasBomb() {
  const levels = Array.from({ length: 30 }, (_, i) => `l${i + 1}: &l${i + 1} [*l${i}, *l${i}, *l${i}]`);
  return yamlWithSpec(['l0: &l0 [x]', ...levels].join('\n'));
}

describe('request bodies', () => {
  let t: Twins;
  before(async () => (t = await twins()));

  /** A POST straight to the server, whose body the test writes. */
  function startPost(headers: object) {
    const { port, tls, headers: identity } = t.server.admin;
    const options = { host: '127.0.0.1', port, method: 'POST', path: t.ours.path, agent: false, ...tls };
    return https.request({ ...options, headers: { ...identity, ...headers } }).on('error', () => {});
  }

  it('get a Warning if they hold a second YAML document, by every verb', async () => {
    const one = 'metadata: {name: twice}\nspec: {}\n';
    const [two, item] = [`${one}---\nmetadata: {name: lost}\n`, `${t.ours.path}/twice`];
    const replies = [
      await t.api.post(t.ours.path, two, YAML),
      await t.api.put(item, two, YAML),
      await t.api.patch(`${item}?fieldManager=a`, two, APPLY_PATCH),
    ];
    expect(replies.map(({ code }) => code)).to.deep.equal([201, 200, 200]);
    for (const { warnings } of replies) expect(warnings.join()).to.include('only the first was read');
    expect((await t.api.put(item, `${one}---\n`, YAML)).warnings).to.be.empty;
    await t.api.must('delete', item);
  });

  describe('that are bad', () => {
    const cases: [string, number, RegExp, string | Buffer, object?][] = [
      ['one byte too many', 413, /limit is 3145728/, withSpec('{}').padEnd(MAX_BODY_BYTES + 1)],
      ['far too many bytes', 413, /limit is 3145728/, withSpec('{}').padEnd(4 * MAX_BODY_BYTES)],
      ['deep JSON', 400, /nest|deep/, withSpec(`{"a":${'['.repeat(100_000)}${']'.repeat(100_000)}}`)],
      ['deep YAML', 400, /nest|deep/, yamlWithSpec(`a: ${'['.repeat(100_000)}${']'.repeat(100_000)}`), YAML],
      ['aliases that explode', 400, /alias/, aliasBomb(), YAML],
      ['an alias of itself', 400, /alias|nest|deep/, yamlWithSpec('a: &a [*a]'), YAML],
      ['cut JSON', 400, /JSON/, withSpec('{"a":')],
      ['text after the JSON', 400, /JSON/, `${withSpec('{}')} x`],
      ['malformed YAML', 400, /line/, yamlWithSpec('a: [\nb: }'), YAML],
      ['malformed UTF-8', 400, /UTF-8/, Buffer.from(withSpec('{"a":"\xff"}'), 'latin1')],
      ['a compressed body', 400, /Content-Encoding/, gzipSync(withSpec('{}')), { 'content-encoding': 'gzip' }],
      ['a name with a slash', 422, /metadata\.name/, '{"metadata":{"name":"../b"}}'],
    ];
    for (const [what, code, message, body, headers] of cases) {
      it(`refuses ${what} with a ${code} that names the cause`, async () => {
        const reply = await t.api.post(t.ours.path, body, { ...headers });
        expect(reply.body).to.include({ kind: 'Status', code });
        expect(reply.body.message).to.match(message);
      });
    }

    it('refuses too many bytes that come in chunks', async () => {
      const request = startPost({});
      for (let i = 0; i < 4; i++) request.write(' '.repeat(1024 * 1024));
      const [response] = await once(request.end(), 'response');
      expect(await json(response)).to.include({ code: 413 });
    });

    it('does not wait for the end of a body that is declared too large', async () => {
      const request = startPost({ 'content-length': 10 ** 10 });
      request.write('{');
      const [response] = await once(request, 'response');
      expect(await json(response)).to.include({ code: 413 });
      request.destroy();
    });

    it('stores nothing of any of these, nor of a sender that leaves before its end', async () => {
      const request = startPost({ 'content-length': 1000 });
      await new Promise((sent) => request.write(withSpec('{}'), sent));
      request.destroy();
      const { items } = await t.api.must<any>('get', t.ours.path);
      expect(items.map(({ metadata }: any) => metadata.name)).to.eql(['a']);
    });
  });

  describe('that are ordinary', () => {
    const text = 'Привет, 世界, مرحبا 👩‍🚀';
    const latin1 = { 'content-type': 'application/json; charset="ISO-8859-1"' };
    const cases: [string, string | Buffer, string, object?][] = [
      ['a BOM', `\ufeff${withSpec('{"a":1}')}`, '1'],
      [
        'a BOM and CRLF in YAML',
        `\ufeff${yamlWithSpec('a: |\n  x\n  y').replaceAll('\n', '\r\n')}`,
        '"x\\ny\\n"',
        YAML,
      ],
      ['another charset', Buffer.from(withSpec('{"a":"é"}'), 'latin1'), '"é"', latin1],
      ['YAML 1.1', yamlWithSpec('a: [yes, off, 0755, 1_000, 2024-01-02]'), '[true,false,493,1000,"2024-01-02"]', YAML],
      ['text in any script', withSpec(`{"a":"${text}"}`), `"${text}"`],
      [
        'keys named like built-ins',
        withSpec('{"a":{"__proto__":{"constructor":1}}}'),
        '{"__proto__":{"constructor":1}}',
      ],
      ['a 64-bit integer in YAML', yamlWithSpec('a: -9223372036854775807'), '-9223372036854775807', YAML],
      ['the largest body', withSpec('{"a":1}').padEnd(MAX_BODY_BYTES), '1'],
    ];
    for (const [what, body, expected, headers] of cases) {
      it(`reads ${what}`, async () => {
        const reply = await t.api.post(`${t.ours.path}?dryRun=All`, body, { ...headers });
        expect(reply.code, reply.text).to.equal(201);
        expect(reply.text).to.include(`"a":${expected}`);
      });
    }
  });
});
