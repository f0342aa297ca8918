import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { text } from 'node:stream/consumers';
import tls from 'node:tls';
import { expect } from 'chai';
import { STARTUP_WAIT_MS } from '../../../apiserver/serving/listener.js';
import { LOOPBACK } from '../../../controlplane/ports.js';
import { until } from '../../support/until.js';
import { withFakeClock } from '../clock.js';
import { PROBES, startFront } from '../front.js';

/** Resolves when the next request has reached this port. */
function arrival(port: number) {
  return new Promise<void>((resolve) => {
    const onRequest = ({ socket }: any) => {
      if (socket.localPort !== port) return;
      unsubscribe('http.server.request.start', onRequest);
      resolve();
    };
    subscribe('http.server.request.start', onRequest);
  });
}

describe('the port', () => {
  it('holds an early request until the server has loaded, but only for a few seconds', async () => {
    const front = await startFront({}, { loaded: false });
    await withFakeClock(['setTimeout', 'clearTimeout'], async (clock) => {
      const tooEarly = front.admin.get(PROBES);
      await arrival(front.port);
      clock.tick(1);
      const early = front.admin.get(PROBES);
      await arrival(front.port);
      clock.tick(STARTUP_WAIT_MS - 1);
      expect(await tooEarly).to.nested.include({ code: 503, 'headers.retry-after': '1', 'body.kind': 'Status' });
      front.load();
      expect((await early).code).to.equal(200);
    });
  });

  it('reads a long body that comes before the last answer has drained', async () => {
    const { listener, port, admin } = await startFront();
    const long = 'x'.repeat(100_000);
    listener.serve((request, response) => {
      if (request.method === 'GET') response.end(long);
      else void text(request).then(({ length }) => response.end(`read ${length}`));
    });
    const socket = tls.connect({ host: LOOPBACK, port, ...admin.tls });
    const post = `POST / HTTP/1.1\r\nHost: a\r\nConnection: close\r\nContent-Length: ${long.length}\r\n\r\n${long}`;
    socket.write(`GET / HTTP/1.1\r\nHost: a\r\n\r\n${post}`);
    expect((await text(socket)).slice(-11)).to.equal('read 100000');
  });

  it('drains: open work ends well, an open connection gets a last answer, and new work is refused', async () => {
    const front = await startFront();
    const master = () => front.as('admin', ['system:masters']);
    const watch = await master().open('GET', `${PROBES}?watch=1`);
    const [idle, idleWatcher] = [master(), master()];
    await Promise.all([idle.get(PROBES), idleWatcher.get(PROBES)]);
    let finish: (() => void) | undefined;
    front.route.work = () => new Promise<void>((resolve) => (finish = resolve));
    const slow = master().delete(PROBES);
    await until('the write', () => finish);
    front.route.work = () => {};

    front.listener.windDown();
    expect(await master().get(PROBES)).to.nested.include({ code: 200, 'headers.connection': 'close' });
    await withFakeClock(['setTimeout', 'clearTimeout', 'performance'], async (clock) => {
      front.limits.watches.endAll();
      let drained = false;
      void front.listener.drain().then(() => (drained = true));
      const lastWatch = await idleWatcher.open('GET', `${PROBES}?watch=1`);
      expect(await idle.delete(PROBES)).to.nested.include({ code: 200, 'headers.connection': 'close' });
      expect(await master().get(PROBES)).to.nested.include({ code: 503, 'headers.retry-after': '1' });
      expect((await front.client().get('/livez')).code).to.equal(200);
      // Long enough to end both watches, and too short to disconnect them.
      clock.tick(2000);
      for (const stream of [watch, lastWatch]) {
        expect(stream.headers.connection).to.equal('close');
        expect(Buffer.concat(await stream.toArray()).toString())
          .to.include('BOOKMARK')
          .and.not.include('ERROR');
      }
      finish!();
      expect(await slow).to.nested.include({ code: 200, 'headers.connection': 'close' });
      const answeredAt = clock.now;
      while (!drained) await clock.tickAsync(10);
      expect(clock.now - answeredAt, 'the drain ends by itself, and not at its limit').to.be.below(30_000);
    });
    expect(
      await master()
        .get(PROBES)
        .catch(({ code }) => code),
    ).to.equal('ECONNREFUSED');
  });
});
