import { expect } from 'chai';
import { WatchSchedule } from '../../client/watch-schedule.js';

describe('the schedule of watches', () => {
  for (const caches of [1, 13, 40]) {
    it(`ends one watch every 7 s, and none later than its turn, for ${caches} caches`, () => {
      const schedule = new WatchSchedule();
      const ends = Array.from({ length: caches }, () => schedule.nextEnd(0, 0));
      for (let turn = 1; turn <= 100; turn++) {
        const now = ends.shift()!;
        expect(now).to.equal(turn * 7000);
        ends.push(schedule.nextEnd(now, now));
        expect(ends.at(-1)! - now).to.equal(caches * 7000);
      }
    });
  }

  it('gives a watch that was cut short no new place', () => {
    const schedule = new WatchSchedule();
    const [first, second] = [schedule.nextEnd(0, 0), schedule.nextEnd(0, 0)];
    expect([schedule.nextEnd(second, 3000), schedule.nextEnd(first, 6500)]).to.eql([14_000, 21_000]);
  });
});
