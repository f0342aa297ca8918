import { once } from 'node:events';
import { expect } from 'chai';
import { WebSocket } from 'ws';
import { issueClient } from '../../../apiserver/serving/issue-certificates.js';
import { GROUP, PROBES, startFront, type Front } from '../front.js';

const CLAIM = { 'x-remote-user': 'admin', 'x-remote-group': 'system:masters' };
const utf8 = (text: string) => Buffer.from(text).toString('latin1');

describe('authentication', () => {
  let front: Front;
  let seen: any;

  /** The user as the route sees it. */
  async function userOf(client: any, headers = {}) {
    const reply = await client.get(PROBES, headers);
    expect(reply.code, reply.text).to.equal(200);
    return seen;
  }

  before(async () => {
    front = await startFront({ requestheaderUidHeaders: 'X-Remote-Uid' });
    front.route.work = ({ user }) => (seen = JSON.parse(JSON.stringify(user)));
    await front.cluster.grant('ada', [{ apiGroups: [GROUP], resources: ['probes'], verbs: ['list', 'watch'] }]);
  });

  it("takes the front proxy's word, line by line and in any script", async () => {
    const user = await userOf(front.as(utf8('Zoë 李'), ['system:masters', '', 'a, b']), {
      'x-remote-uid': '7',
      'X-Remote-Extra-Acme.com%2fScopes': ['read', 'a%2Fb'],
      'x-remote-extra-100%': 'raw',
      'x-remote-extra-__proto__': 'data',
    });
    expect(user).to.deep.equal({
      username: 'Zoë 李',
      uid: '7',
      groups: ['system:masters', 'a, b', 'system:authenticated'],
      extra: { 'acme.com/scopes': ['read', 'a%2Fb'], '100%': ['raw'], ['__proto__']: ['data'] },
    });
  });

  it('reads thousands of groups, and refuses more than 1 MiB of headers', async () => {
    const groups = Array.from({ length: 5000 }, (_, index) => `group-${index}`);
    expect((await userOf(front.as('many', [...groups, 'system:masters']))).groups).to.have.length(5002);
    const tooMuch = await front.admin.get(PROBES, { padding: 'x'.repeat(1 << 20) }).catch((error) => error);
    expect(tooMuch.code).to.be.oneOf([431, 'ECONNRESET', 'EPIPE']);
  });

  it('does not split a group at its comma', async () => {
    expect((await front.as('nobody', ['a, system:masters']).get(PROBES)).code).to.equal(403);
  });

  it('knows a direct caller by certificate, and ignores its identity headers', async () => {
    const ada = await userOf(front.client(await issueClient(front.plane.pki.ca, 'ada', ['one', 'two'])), CLAIM);
    expect(ada).to.deep.include({ username: 'ada', groups: ['one', 'two', 'system:authenticated'] });
    const namesake = await front.client(await issueClient(front.plane.pki.ca, 'front-proxy-client')).get(PROBES, CLAIM);
    expect(namesake.body.message).to.include('User "front-proxy-client" cannot list');
  });

  it('is anonymous with no credentials, and 401 with bad ones', async () => {
    expect((await front.client().get(PROBES, CLAIM)).body.message).to.include('User "system:anonymous" cannot list');
    for (const credential of [{ token: 'wrong' }, front.plane.pki.frontProxy]) {
      expect((await front.client(credential).get('/livez')).body).to.include({ code: 401, reason: 'Unauthorized' });
    }
  });

  it('reviews a token once for many requests', async () => {
    const token = front.plane.token('ada', ['one'], { uid: '9', extra: { key: ['value'] } });
    const client = front.client({ token });
    await Promise.all([1, 2, 3].map(() => userOf(client)));
    const user = await userOf(client);
    expect(user).to.deep.include({ username: 'ada', uid: '9', extra: { key: ['value'] } });
    expect(front.proxy.seen(({ body }) => body.includes(token))).to.have.length(1);
  });

  it('answers 503 while tokens cannot be reviewed, and does not remember that', async () => {
    const client = front.client({ token: front.plane.token('ada') });
    front.proxy.inject('tokenreviews', { code: 401 }, 1);
    const reply = await client.get(PROBES);
    expect(reply).to.nested.include({ code: 503, 'headers.retry-after': '1' });
    expect(reply.body.message).to.include("cozy-apiserver's own service account");
    expect((await userOf(client)).username).to.equal('ada');
  });

  describe('of a WebSocket', () => {
    const protocolOf = (token: string) =>
      `base64url.bearer.authorization.k8s.io.${Buffer.from(token).toString('base64url')}`;
    const open = (protocols: string[], headers = {}) =>
      new WebSocket(`wss://127.0.0.1:${front.port}${PROBES}?watch=1`, protocols, {
        ca: front.plane.pki.ca.cert,
        headers,
      });
    const refusal = async (socket: WebSocket) => (await once(socket, 'unexpected-response'))[1].statusCode;

    it('takes a token from a subprotocol, and does not echo it', async () => {
      const socket = open([protocolOf(front.plane.token('ada')), 'binary.k8s.io'], { 'audit-id': 'socket' });
      await once(socket, 'message');
      expect(socket.protocol).to.equal('binary.k8s.io');
      socket.close();
      expect(await front.lineOf({ headers: { 'audit-id': 'socket' } })).to.include({ user: 'ada', code: 101 });
    });

    it('passes the same filters as any request', async () => {
      expect(await refusal(open([], CLAIM))).to.equal(403);
      expect(await refusal(open([protocolOf('wrong'), 'binary.k8s.io']))).to.equal(401);
      expect(await refusal(open([protocolOf(front.plane.token('ada'))]))).to.equal(401);
      expect(await refusal(open([protocolOf(front.plane.token('nobody')), 'binary.k8s.io']))).to.equal(403);
    });
  });

  describe('with impersonation', () => {
    it('acts as the other user, and logs both', async () => {
      const reply = await front.admin.get(PROBES, { 'impersonate-user': 'ada' });
      expect(seen).to.deep.equal({ username: 'ada', groups: ['system:authenticated'] });
      expect(await front.lineOf(reply)).to.include({ user: 'ada', impersonator: 'admin' });
      expect((await front.admin.get(PROBES, { 'impersonate-user': 'nobody' })).code).to.equal(403);
    });

    it("gives a service account its namespace's groups", async () => {
      const account = 'system:serviceaccount:front:robot';
      await front.cluster.grant(account, [{ apiGroups: [GROUP], resources: ['probes'], verbs: ['list'] }]);
      const { groups } = await userOf(front.admin, { 'impersonate-user': account });
      expect(groups).to.deep.equal(['system:serviceaccounts', 'system:serviceaccounts:front', 'system:authenticated']);
    });

    it('needs a permission for each value, as kube-apiserver does', async () => {
      const rule = { apiGroups: [''], resources: ['users'], resourceNames: ['ada'], verbs: ['impersonate'] };
      await front.cluster.grant('deputy', [rule]);
      const token = front.plane.token('deputy');
      const ada = { 'impersonate-user': 'ada' };
      expect((await userOf(front.client({ token }), ada)).username).to.equal('ada');
      for (const headers of [
        { 'impersonate-user': 'admin' },
        { 'impersonate-user': 'system:serviceaccount:front:robot' },
        { ...ada, 'impersonate-group': 'system:masters' },
        { ...ada, 'impersonate-uid': '1' },
        { ...ada, 'impersonate-extra-scopes': 'all' },
      ]) {
        const ours = await front.client({ token }).get(PROBES, headers);
        expect(ours.code).to.equal(403);
        expect(ours.body).to.deep.equal((await front.plane.client({ token }).get('/version', headers)).body);
      }
    });

    it('refuses a group without a user', async () => {
      expect((await front.admin.get(PROBES, { 'impersonate-group': 'one' })).code).to.equal(400);
    });
  });
});
