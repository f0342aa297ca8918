import fs from 'node:fs';
import { expect } from 'chai';
import { trustFromConfigMap } from '../../../apiserver/authentication/trust.js';
import { testCluster } from '../../support/cluster.js';
import { until } from '../../support/until.js';
import { withFakeClock } from '../clock.js';
import { PROBES, startFront, type Front } from '../front.js';
import { certify } from './pki.js';

const CLAIM = { 'x-remote-user': 'admin', 'x-remote-group': 'system:masters' };
const CLIENT_AUTH = '1.3.6.1.5.5.7.3.2';
const SERVER_AUTH = '1.3.6.1.5.5.7.3.1';

describe("the front proxy's certificate", () => {
  let front: Front;
  let root: any;
  let caFile: string;
  const codeFor = async (holder: any) => (await front.client(holder).get(PROBES, CLAIM)).code;

  before(async () => {
    root = await certify('root', { ca: true });
    caFile = (await testCluster()).controlPlane.file('own-proxy-ca.crt');
    fs.writeFileSync(caFile, root.pem);
    front = await startFront({ requestheaderClientCaFile: caFile, requestheaderAllowedNames: 'proxy' });
  });

  const under = async (name: string, options: any) =>
    certify('proxy', { issuer: await certify(name, { issuer: root, ...options }) });
  const cases: [string, number, () => Promise<any>][] = [
    ['comes from the CA', 200, () => certify('proxy', { issuer: root, usage: CLIENT_AUTH })],
    ['comes through an intermediate', 200, () => under('middle', { ca: true })],
    ['has another name', 401, () => certify('other', { issuer: root })],
    ['is for servers only', 401, () => certify('proxy', { issuer: root, usage: SERVER_AUTH })],
    ['has expired', 401, () => certify('proxy', { issuer: root, to: Date.now() - 5000 })],
    ['is not valid yet', 401, () => certify('proxy', { issuer: root, from: Date.now() + 600_000 })],
    ['is self-signed', 401, () => certify('proxy')],
    [
      'comes from a namesake of the CA',
      401,
      async () => certify('proxy', { issuer: await certify('root', { ca: true }) }),
    ],
    ['was issued by a leaf', 401, () => under('leaf', {})],
    ['has an expired intermediate', 401, () => under('middle', { ca: true, to: Date.now() - 5000 })],
    ['has an intermediate for servers only', 401, () => under('middle', { ca: true, usage: SERVER_AUTH })],
  ];
  for (const [what, code, make] of cases) {
    it(`gets ${code} if it ${what}`, async () => expect(await codeFor(await make())).to.equal(code));
  }

  it('keeps its intermediates when the client tries to resume its session', async () => {
    const client = front.client(await under('middle', { ca: true })).with({ ...CLAIM, connection: 'close' });
    for (let connection = 0; connection < 3; connection++) expect((await client.get(PROBES)).code).to.equal(200);
  });

  it('stops working when it expires, on a connection that stays open', async () => {
    const expiry = Date.now() + 600_000;
    const client = front.client(await certify('proxy', { issuer: root, to: expiry })).with(CLAIM);
    await withFakeClock(['Date'], async (clock) => {
      clock.setSystemTime(expiry - 1000);
      expect((await client.get(PROBES)).code).to.equal(200);
      clock.setSystemTime(expiry + 1000);
      expect((await client.get(PROBES)).code).to.equal(401);
    });
  });

  it('may be trusted through an intermediate alone, or by itself', async () => {
    const [pinned, stranger] = [await under('pinned', { ca: true }), await certify('proxy', { issuer: root })];
    const issued = await under('middle', { ca: true });
    const file = (await testCluster()).controlPlane.file('partial-ca.crt');
    fs.writeFileSync(file, pinned.pem + issued.issuer.pem);
    const partial = await startFront({ requestheaderClientCaFile: file, requestheaderAllowedNames: 'proxy' });
    const replies = await Promise.all([pinned, issued, stranger].map((one) => partial.client(one).get(PROBES, CLAIM)));
    expect(replies.map(({ code }) => code)).to.deep.equal([200, 200, 401]);
  });

  it('follows the CA file, on open connections too, and outlasts a broken one', async () => {
    const old = front.client(await certify('proxy', { issuer: root })).with(CLAIM);
    fs.writeFileSync(caFile, 'half written');
    await until('the warning', () => front.telemetry.logs.some(({ problem }) => /no certificate/.test(problem)));
    expect((await old.get(PROBES)).code).to.equal(200);

    const next = await certify('next root', { ca: true });
    fs.writeFileSync(caFile, next.pem);
    await until('the old CA to be dropped', async () => (await old.get(PROBES)).code === 401);
    expect(await codeFor(await certify('proxy', { issuer: next }))).to.equal(200);
  });
});

describe('the authentication ConfigMap', () => {
  const CONFIG_MAP = '/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication';

  it('brings a new CA and new names, and takes them away, with no restart', async () => {
    const front = await startFront();
    const { admin } = front.cluster;
    const { data } = await admin.must<any>('get', CONFIG_MAP);
    const root = await certify('next root', { ca: true });
    const client = front.client(await certify('next-proxy', { issuer: root })).with(CLAIM);
    const change = async (changes: object, code: number) => {
      await admin.must('patch', CONFIG_MAP, { data: { ...data, ...changes } });
      await until(`the code ${code}`, async () => (await client.get(PROBES)).code === code);
    };
    const ca = { 'requestheader-client-ca-file': data['requestheader-client-ca-file'] + root.pem };
    const names = { 'requestheader-allowed-names': '["front-proxy-client","next-proxy"]' };

    expect((await client.get(PROBES)).code).to.equal(401);
    try {
      await change({ ...ca, ...names }, 200);
      await change(ca, 401);
      await change({ ...ca, ...names }, 200);
    } finally {
      await change({}, 401);
    }
    expect((await front.admin.get(PROBES)).code).to.equal(200);
  });

  it('keeps the last good value of each key, and trusts no names that it could not read', async () => {
    const good = {
      'requestheader-client-ca-file': (await certify('root', { ca: true })).pem,
      'requestheader-allowed-names': '["proxy"]',
    };
    const reported: string[] = [];
    const read = (data: any, previous = {}) => trustFromConfigMap(data, previous, (key) => reported.push(key));
    const trust = read(good);
    const broken = { 'requestheader-client-ca-file': 'none', 'requestheader-allowed-names': 'proxy' };

    expect(read({}, trust)).to.deep.equal(trust);
    expect(read(broken, trust)).to.deep.equal(trust);
    expect(reported).to.deep.equal(Object.keys(broken));
    expect(read({ ...good, 'requestheader-allowed-names': '[1]' }).requestheaderAllowedNames).to.be.undefined;
  });
});
