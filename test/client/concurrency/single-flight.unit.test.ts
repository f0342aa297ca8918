import { expect } from 'chai';
import { SingleFlight } from '../../../client/concurrency/single-flight.js';
import { fakeClock } from './fake-clock.js';

describe('a single flight', () => {
  const clock = fakeClock();
  let runs: { signal: AbortSignal; resolve(value: string): void; reject(error: string): void }[];
  const work = (signal: AbortSignal) =>
    new Promise<string>((resolve, reject) => runs.push({ signal, resolve, reject }));
  beforeEach(() => void (runs = []));

  it('shares the run under way among those who join its key, and then forgets it', async () => {
    const flights = new SingleFlight<string>();
    const first = flights.join('a', work);
    await clock.tick();
    const results = Promise.all([first, flights.join('a', work), flights.join('b', work)]);
    await clock.tick();
    runs.forEach((run, index) => run.resolve(`run ${index}`));
    expect([await results, flights.size]).to.eql([['run 0', 'run 0', 'run 1'], 0]);
  });

  it('gives those who come during a run the next one, even if the first fails', async () => {
    const flights = new SingleFlight<string>();
    const first = flights.next('a', work).catch(String);
    await clock.tick();
    const results = Promise.all([first, flights.next('a', work), flights.next('a', work)]);
    await clock.tick(60_000);
    expect(runs).to.have.length(1);
    runs[0]!.reject('failed');
    await clock.tick();
    runs[1]!.resolve('second');
    expect([await results, runs.length]).to.eql([['failed', 'second', 'second'], 2]);
  });

  it('starts the next run beside one that has stalled', async () => {
    const flights = new SingleFlight<string>(1000);
    void flights.next('a', work);
    await clock.tick();
    void flights.next('a', work);
    await clock.tick(999);
    expect(runs).to.have.length(1);
    await clock.tick(1);
    expect(runs).to.have.length(2);
  });

  it('gives a 504 to a caller that leaves, and aborts the run when the last one has', async () => {
    const flights = new SingleFlight<string>();
    const callers = [new AbortController(), new AbortController()];
    const codes = callers.map(({ signal }) => flights.join('a', work, signal).catch(({ code }) => code));
    await clock.tick();
    callers[0]!.abort();
    expect([await codes[0], runs[0]!.signal.aborted]).to.eql([504, false]);
    callers[1]!.abort();
    expect([await codes[1], runs[0]!.signal.aborted, flights.has('a')]).to.eql([504, true, false]);
  });
});
