import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { expect } from 'chai';
import { MAIN } from '../../controlplane/replica.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { firstDifference } from '../../hack/bench/agreement.js';
import { Requests } from '../../hack/bench/requests.js';
import { ROWS, summarize } from '../../hack/bench/results.js';
import { LEFT_OUT, Rivals } from '../../hack/bench/rivals.js';
import { judge } from '../../hack/bench/targets.js';
import { run } from '../support/run.js';

const TINY = '--apps 10 --samples 2 --rounds 1 --watchers 2';

const bench = (flags: string, ...more: string[]) =>
  run(process.execPath, ['--import', 'tsx', packageFile('hack/bench/main.ts'), ...flags.split(' '), ...more]);

describe('the benchmark', function () {
  this.timeout(180_000);
  let out: string;
  beforeEach(() => {
    out = fs.mkdtempSync(path.join(os.tmpdir(), 'bench-test-'));
  });
  afterEach(() => fs.rmSync(out, { recursive: true }));

  const read = (file: string) => fs.readFileSync(path.join(out, file), 'utf8');

  async function measure(flags: string, ...more: string[]) {
    const { status, stdout, stderr } = await bench(flags, ...more, '--out', out);
    expect(status, stderr).to.equal(0);
    return { stdout, results: JSON.parse(read('results.json')) };
  }

  function peerScript(script: string): string {
    const file = path.join(out, 'peer');
    fs.writeFileSync(file, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    return file;
  }

  it('compares the contenders in every part at a tiny size, and writes the results and a chart', async () => {
    const { stdout, results } = await measure(`${TINY} --scale 20 --no-tenants`);
    for (const { id, title, crd, floor } of ROWS) {
      expect(results.rows[id], id).to.have.keys('ours', 'crd', ...(floor ? ['floor'] : []));
      expect(stdout).to.include(crd ? `${title} ÷ CRD` : title);
      expect(read('chart.svg')).to.include(`>${title}<`);
    }
    expect(results.setup).to.include({ applications: 10, otherApplications: 3 });
    expect(results.notes).to.deep.equal([]);
    expect(results.failures).to.deep.equal({});
    expect(results.writesPerSecond).to.have.keys('ours', 'crd', 'floor');
    expect(results.hostRequests.get.ours).to.include({ 'GET helmreleases': 1 });
    expect(results.validate).to.have.keys('oneMs', 'manyMs');
    expect(results.scale).to.include({ applications: 20, watchers: 10 });
    expect(results).not.to.have.property('tenants');
  });

  it('goes on when the peer fails one row, and times it in the next', async () => {
    const peer = peerScript(`exec "${process.execPath}" "${MAIN}" serve "$@" --max-watches=1`);
    const { stdout, results } = await measure(`${TINY} --only watch,throughput --peer`, peer);
    expect(results.failures).to.have.keys('watch');
    expect(results.failures.watch.peer).to.match(/watch=true.*: 429$/);
    expect(results.rows.watch).to.have.keys('ours', 'crd');
    expect(results.writesPerSecond).to.have.keys('ours', 'crd', 'peer', 'floor');
    expect(stdout).to.match(/^\| One change reaches all watchers .*\| failed: GET /m);
  });

  it('goes on when the peer hangs at one start and crashes at the next', async () => {
    const peer = peerScript('[ -e "$0.ran" ] && exit 3\ntouch "$0.ran"\nexec sleep 100');
    const { results } = await measure(`${TINY} --only list --peer-timeout 5 --peer`, peer);
    expect(results.failures).to.deep.equal({
      'start-full': { peer: 'it did not finish in 5 s' },
      agreement: { peer: 'it exited with code 3' },
      list: { peer: 'left out after an earlier failure' },
    });
    expect(results.rows.list).to.have.keys('ours', 'crd');
  });

  it('measures a single row of the tenants part, and nothing else', async () => {
    const { stdout, results } = await measure('--only tenants/conflict --tenant-load 1');
    expect(results.rows).to.deep.equal({});
    expect(results.tenants).to.have.length(1);
    const [{ codes, largestAnswerBytes, peakMiB, observed, failure }] = results.tenants;
    expect(failure).to.equal(undefined);
    expect(codes).to.deep.equal({ 409: 1 });
    expect(observed.failures).to.deep.equal({});
    for (const value of [largestAnswerBytes, observed.requests, observed.heldMs]) expect(value).to.be.above(0);
    if (process.platform === 'linux') expect(peakMiB).to.be.above(0);
    expect(stdout).to.include('tenants/conflict: the answer, KiB');
  });

  it('names the parts when asked for one that it lacks', async () => {
    const { status, stderr } = await bench('--only get,lists');
    expect(status).to.equal(1);
    expect(stderr).to.include('There is no part "lists". The parts are list, ');
  });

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
