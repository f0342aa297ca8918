import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { until } from '../../support/until.js';
import { PROBES, startFront } from '../front.js';

describe('the port', () => {
  it('holds an early request until the server has loaded, but only for a few seconds', async () => {
    const front = await startFront({}, { loaded: false });
    const tooEarly = front.admin.get(PROBES);
    await sleep(2000);
    const early = front.admin.get(PROBES);
    expect(await tooEarly).to.nested.include({ code: 503, 'headers.retry-after': '1', 'body.kind': 'Status' });
    front.load();
    expect((await early).code).to.equal(200);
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
    front.limits.endWatches();
    const drained = front.listener.drain();
    const lastWatch = await idleWatcher.open('GET', `${PROBES}?watch=1`);
    expect(await idle.delete(PROBES)).to.nested.include({ code: 200, 'headers.connection': 'close' });
    expect(await master().get(PROBES)).to.nested.include({ code: 503, 'headers.retry-after': '1' });
    expect((await front.client().get('/livez')).code).to.equal(200);
    for (const stream of [watch, lastWatch]) {
      expect(stream.headers.connection).to.equal('close');
      expect(Buffer.concat(await stream.toArray()).toString())
        .to.include('BOOKMARK')
        .and.not.include('ERROR');
    }
    finish!();
    expect(await slow).to.nested.include({ code: 200, 'headers.connection': 'close' });
    await drained;
    expect(
      await master()
        .get(PROBES)
        .catch(({ code }) => code),
    ).to.equal('ECONNREFUSED');
  });
});
