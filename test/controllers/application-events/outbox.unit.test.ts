import { expect } from 'chai';
import { BURST } from '../../../controllers/application-events/allowance.js';
import { Outbox } from '../../../controllers/application-events/outbox.js';
import { testTelemetry } from '../../support/telemetry.js';
import { until } from '../../support/until.js';

describe("the outbox of applications' Events", () => {
  let stop: AbortController;
  beforeEach(() => void (stop = new AbortController()));
  afterEach(() => stop.abort());

  function outboxWith(answer: (event: any) => unknown = () => 'posted') {
    const posts: string[] = [];
    const telemetry = testTelemetry();
    const post = async (event: any) => (posts.push(event.message), answer(event) as any);
    const outbox = new Outbox({ post }, telemetry, stop.signal);
    const add = (application: string, message: string, topic = 'Ready', time = new Date().toISOString()) => {
      const [namespace, uid] = application.split('/');
      outbox.add({ about: { namespace, uid }, message, topic, time } as any);
    };
    const counted = (result: string, count: number) =>
      until(`${count} ${result}`, async () =>
        (await telemetry.metrics.metrics()).includes(`{result="${result}"} ${count}\n`),
      );
    return { outbox, posts, add, counted };
  }

  it('holds back a flapping application alone, and then posts its last state of each topic', async () => {
    const { outbox, posts, add, counted } = outboxWith();
    for (let flap = 0; flap < 1000; flap++) {
      add('a/flapping', String(flap));
      if (flap === 500) add('a/flapping', 'suspended', 'Suspended');
    }
    add('a/quiet', 'neighbour');
    await counted('posted', BURST + 1);
    expect(posts).to.eql(['0', 'neighbour', ...Array.from({ length: BURST - 1 }, (_, index) => String(index + 1))]);
    await counted('superseded', 1000 - BURST - 1);

    for (const [index, held] of ['suspended', '999'].entries()) {
      outbox.refill();
      await counted('posted', BURST + 2 + index);
      expect(posts.at(-1)).to.equal(held);
    }
  });

  it('gives a namespace one call at a time, so that others pass it', async () => {
    const { posts, add, counted } = outboxWith(({ message }) =>
      message === 'slow' ? new Promise(() => {}) : 'posted',
    );
    for (let index = 0; index < 100; index++) add(`busy/${index}`, 'slow');
    await until('the first call', () => posts.length > 0);
    add('other/a', 'quick');
    await counted('posted', 1);
    expect(posts).to.eql(['slow', 'quick']);
  });

  it('makes no more calls after a denial', async () => {
    const { posts, add, counted } = outboxWith(() => 'denied');
    add('a/a', 'first');
    await counted('denied', 1);
    for (const namespace of 'abc') add(`${namespace}/a`, 'later');
    await counted('denied', 4);
    expect(posts).to.eql(['first']);
  });

  it('tries again while the host is unavailable, unless the Event is old or its application is gone', async () => {
    const answers = ['unavailable', 'unavailable', 'posted'];
    const { outbox, posts, add, counted } = outboxWith(() => answers.shift());
    add('a/gone', 'gone');
    add('a/a', 'old', 'Ready', new Date(0).toISOString());
    add('a/a', 'new');
    outbox.forget('a', 'gone');
    await counted('posted', 1);
    expect(posts).to.eql(['old', 'new', 'new']);
  });
});
