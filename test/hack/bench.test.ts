import { expect } from 'chai';
import { firstDifference } from '../../hack/bench/agreement.js';
import { Requests } from '../../hack/bench/requests.js';
import { LEFT_OUT, Rivals } from '../../hack/bench/rivals.js';
import { judge } from '../../hack/bench/targets.js';
import { summarize } from '../../hack/bench/results.js';

describe('the parts of the benchmark', () => {
  it('tells a changed, a missing and an extra answer', () => {
    const answers = (entries: object) => new Map(Object.entries(entries));
    const expected = answers({ a: { x: 1, y: 2 } });
    expect(firstDifference(expected, answers({ a: { y: 2, x: 1 } }))).to.equal(undefined);
    expect(firstDifference(expected, answers({ a: { x: 1 } }))).to.equal('a is {"x":1,"y":2} against {"x":1}');
    expect(firstDifference(expected, answers({}))).to.include('against "nothing"');
    expect(firstDifference(expected, answers({ a: { x: 1, y: 2 }, b: 3 }))).to.equal('b is "nothing" against 3');
  });

  it('takes the median and the 99th percentile by rank', () => {
    const samples = Array.from({ length: 200 }, (_, index) => ({ ms: 200 - index, bytes: 7 }));
    expect(summarize(samples)).to.deep.equal({ samples: 200, medianMs: 100, p99Ms: 198, medianBytes: 7 });
  });

  it('judges only the targets that were measured', () => {
    const get = { ours: { medianMs: 12 }, crd: { medianMs: 5 }, peer: { medianMs: 6 } };
    const verdicts = judge({
      rows: { get, patch: { ours: { medianMs: 6 }, crd: { medianMs: 2 } } },
      writesPerSecond: { ours: 100, crd: 200, peer: 80 },
      peakMiB: {},
    } as any);
    expect(verdicts).to.deep.equal([
      { target: 'Get ÷ CRD', value: 2.4, limit: 2.4, met: true },
      { target: 'Get ÷ Go server', value: 2, limit: 1.4, met: false },
      { target: 'Patch ÷ CRD', value: 3, limit: 2.3, met: false },
      { target: 'Writes per second ÷ CRD', value: 0.5, limit: 0.5, atLeast: true, met: true },
      { target: 'Writes per second ÷ Go server', value: 1.25, limit: 1.3, atLeast: true, met: false },
    ]);
  });

  it('gives each server its own applications to write, with every sample among them, and repeats none early', () => {
    const main = Array.from({ length: 2000 }, (_, index) => index);
    const sets = (['ours', 'peer', 'floor'] as const).map((id) => {
      const requests = new Requests(id, undefined as any, { main } as any);
      return Array.from({ length: requests.writableCount }, () => requests.writable() as unknown as number);
    });
    expect(new Set(sets.flat()).size).to.equal(3 * 666);
    for (const set of sets) expect(set.filter((index) => index % 3 === 0)).to.have.length(222);
  });

  it('gives up a rival after three failures in a row, and lets a failure of our server through', async () => {
    const rivals = new Rivals({ supervise: (_id, _seconds, work) => work() }, 1, () => {});
    const fail = () => Promise.reject(new Error('a change reached only 24 of 200 watchers'));
    const succeed = () => Promise.resolve(1);
    await rivals.attempt('peer', 'watch', fail);
    expect(await rivals.attempt('peer', 'watch', succeed)).to.equal(undefined);
    expect(await rivals.attempt('peer', 'list', succeed)).to.equal(1);
    for (const step of ['get', 'create', 'patch'] as const) await rivals.attempt('peer', step, fail);
    expect(await rivals.attempt('peer', 'apply', succeed)).to.equal(undefined);
    expect(await rivals.attempt('floor', 'apply', succeed)).to.equal(1);
    expect(rivals.failures.patch).to.deep.equal({ peer: 'a change reached only 24 of 200 watchers' });
    expect(rivals.failures.apply).to.deep.equal({ peer: LEFT_OUT });
    expect(await rivals.attempt('ours', 'watch', fail).catch(String)).to.include('24 of 200');
  });
});
