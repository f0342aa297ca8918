import { once } from 'node:events';
import { expect } from 'chai';
import { badRequest } from '../../../apis/meta/status.js';
import { MAX_BODY_BYTES } from '../../../apiserver/endpoints/request-body.js';
import { HostError } from '../../../client/errors.js';
import { until } from '../../support/until.js';
import { openWatch } from '../../support/watch.js';
import { GROUP, PROBES, startFront, type Front } from '../front.js';

const MASTER = 'Host: server\r\nX-Remote-User: admin\r\nX-Remote-Group: system:masters\r\n';

describe('the filters', () => {
  let front: Front;
  const metrics = async () => (await front.admin.get('/metrics')).text;
  const throwing = (error: unknown) => (front.route.work = () => Promise.reject(error));

  /** Makes routes wait until their signal aborts, and collects those signals. */
  function hang() {
    const signals: AbortSignal[] = [];
    front.route.work = ({ signal }) => (signals.push(signal), once(signal, 'abort'));
    return signals;
  }

  before(async () => {
    const hook = { matches: (path: string) => path === '/hook/s3cret', handle: async (body: any) => ({ got: body }) };
    const limits = {
      maxRequestsInflight: '2',
      maxMutatingRequestsInflight: '1',
      maxWatches: '3',
      maxWatchesPerUser: '2',
    };
    front = await startFront(limits, { hooks: [hook] });
    for (const user of ['busy', 'other']) {
      await front.cluster.grant(user, [{ apiGroups: [GROUP], resources: ['probes'], verbs: ['*'] }]);
    }
  });
  beforeEach(() => (front.route.work = () => {}));

  it('echo an audit ID or make one, and forbid caching', async () => {
    const { headers } = await front.admin.get(PROBES, { 'audit-id': 'mine' });
    expect(headers).to.include({
      'audit-id': 'mine',
      'cache-control': 'no-cache, private',
      'keep-alive': 'timeout=120',
    });
    expect((await front.client().get('/%')).headers['audit-id']).to.match(/^[0-9a-f-]{36}$/);
  });

  it('send warnings as UTF-8, with an answer, an error and a watch', async () => {
    const decoded = (line: unknown) => Buffer.from(String(line), 'latin1').toString();
    front.route.work = (context) => context.warn('ключ 🙂');
    const watch = await openWatch(front.admin, `${PROBES}?watch=1`);
    watch.stop();
    const replies = [watch, await front.admin.get(PROBES)];
    front.route.work = (context) => (context.warn('ключ 🙂'), Promise.reject(badRequest('no')));
    replies.push(await front.admin.get(PROBES));
    for (const { headers } of replies) expect(decoded(headers.warning)).to.equal('299 - "ключ 🙂"');
  });

  it('refuse an upgrade that would lose its body, and serve any other as a plain request', async () => {
    const upgrade = { connection: 'upgrade', upgrade: 'h2c' };
    expect((await front.admin.delete(PROBES, { dryRun: ['All'] }, upgrade)).code).to.equal(400);
    expect((await front.admin.get(PROBES, upgrade)).body.kind).to.equal('ProbeList');
  });

  describe('on an error', () => {
    it('hide an unknown one behind a 500, and log where it came from', async () => {
      throwing(new TypeError('a bug'));
      const reply = await front.admin.get(PROBES);
      expect(reply.body).to.include({ code: 500, reason: 'InternalError' });
      expect(reply.text).to.include(reply.headers['audit-id']).and.not.include('a bug');
      expect((await front.lineOf(reply)).stack).to.match(/^TypeError: a bug\n.*chain\.test\.ts/s);
    });

    it("turn the host's own 404 into a 503", async () => {
      throwing(new HostError('GET /things', 404, undefined));
      expect(await front.admin.get(PROBES)).to.nested.include({ code: 503, 'headers.retry-after': '1' });
    });

    it('log nothing that could quote a spec', async () => {
      for (const error of [badRequest('hunter2 is invalid'), new SyntaxError('"hunter2" is not JSON'), 'hunter2']) {
        throwing(error);
        expect(JSON.stringify(await front.lineOf(await front.admin.get(PROBES)))).to.not.include('hunter2');
      }
    });
  });

  it('log a write with its user, verb and object, and a read only for debugging', async () => {
    front.route.work = (context) => context.annotate('note', 'mine');
    const line = await front.lineOf(await front.admin.delete(PROBES));
    expect(line).to.include({ level: 30, user: 'admin', verb: 'deletecollection', code: 200, note: 'mine' });
    expect(line).to.include({ group: GROUP, resource: 'probes', namespace: 'default' });
    expect(await front.lineOf(await front.admin.get(PROBES))).to.include({ level: 20, verb: 'list' });
  });

  describe('on time', () => {
    it('answer 504 at the deadline and stop the work', async () => {
      const signals = hang();
      expect((await front.admin.get(`${PROBES}?timeout=300ms`)).body).to.include({ code: 504, reason: 'Timeout' });
      expect(signals[0]!.aborted).to.be.true;
      expect((await front.admin.get(`${PROBES}?timeout=soon`)).code).to.equal(400);
    });

    it('stop the work when the caller leaves', async () => {
      const signals = hang();
      const { socket } = await front.connect();
      socket.write(`GET ${PROBES} HTTP/1.1\r\n${MASTER}\r\n`);
      await until('the request', () => signals.length);
      socket.destroy();
      await until('the abort', () => signals[0]!.aborted);
    });

    it('hang up on a slow sender of headers or of a body', async () => {
      const hasty = await startFront({ requestTimeout: '1s' });
      const [headers, body] = [await hasty.connect(), await hasty.connect()];
      headers.socket.write(`GET ${PROBES} HTTP/1.1\r\n`);
      body.socket.write(`DELETE ${PROBES} HTTP/1.1\r\n${MASTER}Content-Length: 10\r\n\r\n{`);
      await until('both to be closed', () => headers.socket.closed && body.socket.closed);
      expect(headers.received).to.match(/^HTTP\/1.1 408/);
      expect(body.received).to.match(/^HTTP\/1.1 504/);
    });
  });

  describe('under load', () => {
    it('limit reads and writes apart, but never masters, probes or discovery', async () => {
      const signals = hang();
      const [busy, other] = [front.as('busy'), front.as('other')];
      const held = Promise.allSettled([busy.get(PROBES), other.get(PROBES), busy.delete(PROBES)]);
      await until('three requests in flight', () => signals.length === 3);
      front.route.work = () => {};
      const late = front.as('late');
      const refused = Promise.all([late.get(PROBES), late.delete(PROBES)]);
      expect((await front.client().get('/readyz')).code).to.equal(200);
      expect((await busy.get('/apis')).code).to.equal(200);
      expect((await front.admin.get(PROBES)).code).to.equal(200);
      for (const reply of await refused) {
        expect(reply).to.nested.include({ code: 429, 'headers.retry-after': '1', 'body.reason': 'TooManyRequests' });
      }
      expect(await metrics())
        .to.include('apiserver_current_inflight_requests{request_kind="mutating"} 1')
        .and.match(/^apiserver_request_terminations_total\{verb="DELETE".*code="429"\} 1$/m);

      for (const client of [busy, other]) client.close();
      await held;
      await until('the seats to be free', async () => (await front.as('other').delete(PROBES)).code === 200);
    });

    it("queue a user's requests beyond its share, and serve another user meanwhile", async () => {
      const finish: (() => void)[] = [];
      front.route.work = ({ user }) => user.username === 'busy' && new Promise<void>((done) => finish.push(done));
      const replies = Promise.all([1, 2, 3].map(() => front.as('busy').get(PROBES)));
      await until('two to wait', async () => (await metrics()).includes('queued_requests{budget="reads"} 2'));
      expect((await front.as('other').get(PROBES)).code).to.equal(200);
      for (let served = 0; served < 3; served++) (await until('the next request', () => finish.shift()))();
      expect((await replies).map(({ code }) => code)).to.eql([200, 200, 200]);
    });

    it('give a user whose uploads stall half of the buffers, and count huge headers too', async () => {
      const roomy = await startFront();
      const used = async () =>
        /budget_used\{budget="buffered_bytes"\} (\d+)/.exec((await roomy.admin.get('/metrics')).text)![1];
      const upload = `DELETE ${PROBES} HTTP/1.1\r\nHost: server\r\nX-Remote-User: busy\r\nContent-Length: ${MAX_BODY_BYTES}\r\n\r\n{`;
      const connections = await Promise.all(Array.from({ length: 30 }, () => roomy.connect()));
      for (const { socket } of connections) socket.write(upload);
      await until('the buffers to be taken', async () => Number(await used()) === 21 * MAX_BODY_BYTES);
      const padded = { padding: 'x'.repeat(900_000) };
      expect((await roomy.as('busy').get(PROBES, padded)).code).to.equal(429);
      expect((await roomy.as('other').get(PROBES, padded)).code).to.equal(200);
      expect((await roomy.as('other').delete(PROBES, `{}${' '.repeat(100_000)}`)).code).to.equal(200);
      for (const { socket } of connections) socket.destroy();
      await until('the buffers to be free', async () => (await used()) === '0');
    });

    it('leave a quarter of the watches to others, however many ServiceAccounts a namespace has', async () => {
      const limited = await startFront({ maxWatches: '4' });
      const open = (user: string) => openWatch(limited.as(user), `${PROBES}?watch=1`);
      const accounts = [...'abcd'].map((name) => `system:serviceaccount:many:${name}`);
      const watches = [];
      for (const user of accounts)
        await front.cluster.grant(user, [{ apiGroups: [GROUP], resources: ['probes'], verbs: ['watch'] }]);
      for (const user of [...accounts, 'other']) watches.push(await open(user));
      expect(watches.map(({ code }) => code)).to.eql([200, 200, 200, 429, 200]);
      for (const watch of watches) watch.stop();

      const perUser = await startFront({ maxWatchesPerUser: '2' });
      const ofNamespace = [];
      for (const user of accounts) ofNamespace.push(await openWatch(perUser.as(user), `${PROBES}?watch=1`));
      expect(ofNamespace.map(({ code }) => code)).to.eql([200, 200, 429, 429]);
      for (const watch of ofNamespace) watch.stop();
    });

    it('count a long selector by what it takes once it is parsed', async () => {
      const roomy = await startFront();
      const selector = Array.from({ length: 9000 }, (_, index) => `key-${index}`).join();
      const watches = [];
      for (let i = 0; i < 25; i++)
        watches.push(await openWatch(roomy.as('busy'), `${PROBES}?watch=1&labelSelector=${selector}`));
      expect([watches[0]!.code, watches.at(-1)!.code]).to.eql([200, 429]);
      for (const watch of watches) watch.stop();
    });

    it('limit watches, for each user and in all', async () => {
      const watches = [];
      for (const user of ['busy', 'busy', 'busy', 'other', 'other']) {
        watches.push(await openWatch(front.as(user), `${PROBES}?watch=1`));
      }
      expect(watches.map(({ code }) => code)).to.deep.equal([200, 200, 429, 200, 429]);
      expect(await metrics()).to.match(/^apiserver_longrunning_requests\{verb="WATCH".*"probes".* 3$/m);
      for (const watch of watches) watch.stop();
      await until('no watch to be left', async () => /^apiserver_longrunning_requests.* 0$/m.test(await metrics()));
    });

    it('answer pipelined requests in turn, and keep no place for those that never had theirs', async () => {
      const connection = await front.connect();
      const get = (path: string) => `GET ${path} HTTP/1.1\r\n${MASTER}\r\n`;
      connection.socket.write(get('/livez') + get(`${PROBES}?watch=1`).repeat(5));
      await until('the first watch', () => connection.received.includes('BOOKMARK'));
      connection.socket.write(`GET / HTTP/1.1\r\n${MASTER}Connection: upgrade\r\nUpgrade: websocket\r\n\r\n`);
      await until('no watch to be left', async () => /^apiserver_longrunning_requests.* 0$/m.test(await metrics()));
      const watch = await openWatch(front.admin, `${PROBES}?watch=1`);
      watch.stop();
      expect(watch.code).to.equal(200);
    });
  });

  it("count requests under Kubernetes' names, and put no caller's text into a label", async () => {
    await front.admin.delete(`${PROBES}?dryRun=All`);
    const paths = ['/zebra', '/apis/zebra/v1/probes', `/apis/${GROUP}/v1/zebra`, `${PROBES}/a/zebra?dryRun=zebra`];
    for (const path of paths) expect((await front.admin.get(path)).code).to.equal(404);
    const text = await metrics();
    const labels = `group="${GROUP}",version="v1",resource="probes",subresource="",scope="namespace",component="apiserver"`;
    expect(text).to.include(`apiserver_request_total{verb="DELETE",${labels},dry_run="All",code="200"} 1`);
    expect(text).to.include('apiserver_request_duration_seconds_bucket{').and.not.include('zebra');
  });

  it('report health and version as Kubernetes does', async () => {
    const textOf = async (path: string) => (await front.client().get(path)).text;
    for (const path of ['/livez', '/readyz', '/healthz']) expect(await textOf(path)).to.equal('ok');
    expect(await textOf('/readyz?verbose&exclude=ping')).to.equal(
      '[+]ping excluded: ok\n[+]authentication ok\nreadyz check passed\n',
    );
    const { body } = await front.admin.get('/version');
    expect(body).to.include({ major: '1', minor: '34', gitVersion: 'v1.34.0+cozy-apiserver-1.2.3' });
  });

  it('route by the path that was authorized, however it is spelt', async () => {
    for (const path of ['/%76ersion', '/version/', '/version?x=/y', '/readyz/%70ing', '/%61pis']) {
      const reply = await front.admin.get(path);
      expect(reply.code, path).to.equal(200);
    }
    for (const path of ['/Version', '/version%3F', '/version%23', '/version%20', '/version;x', '/readyz\\ping']) {
      expect((await front.admin.get(path)).body, path).to.include({ code: 404, reason: 'NotFound' });
    }
    for (const method of ['POST', 'OPTIONS']) expect((await front.admin.send(method, '/version')).code).to.equal(405);
  });

  it('serve a public hook to anybody, and keep its path to themselves', async () => {
    const anybody = front.client({ token: 'wrong' });
    const reply = await anybody.post('/hook/s3cret', { a: 1 });
    expect(reply.body).to.deep.equal({ got: { a: 1 } });
    expect((await anybody.post('/hook/s3cret', '{')).code).to.equal(400);
    expect((await anybody.post('/hook/s3cret', Buffer.alloc(8 << 20))).code).to.equal(413);
    expect((await anybody.get('/hook/s3cret')).code).to.equal(405);
    await front.lineOf(await anybody.post('/hook/s3cret/near', {}));
    expect(JSON.stringify(front.telemetry.logs) + (await metrics())).to.not.include('s3cret');
  });
});
