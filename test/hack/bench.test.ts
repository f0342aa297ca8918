import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { expect } from 'chai';
import { packageFile } from '../../controlplane/system/package-files.js';
import { firstDifference } from '../../hack/bench/agreement.js';
import { ROWS, summarize } from '../../hack/bench/results.js';
import { judge } from '../../hack/bench/targets.js';
import { run } from '../support/run.js';

const bench = (flags: string, ...more: string[]) =>
  run(process.execPath, ['--import', 'tsx', packageFile('hack/bench/main.ts'), ...flags.split(' '), ...more]);

describe('the benchmark', () => {
  it('measures every part at a tiny size, and writes the results and a chart', async function () {
    this.timeout(180_000);
    const out = fs.mkdtempSync(path.join(os.tmpdir(), 'bench-test-'));
    try {
      const { status, stdout, stderr } = await bench(
        '--apps 10 --scale 20 --samples 2 --rounds 1 --watchers 2 --out',
        out,
      );
      expect(status, stderr).to.equal(0);
      const results = JSON.parse(fs.readFileSync(path.join(out, 'results.json'), 'utf8'));
      const chart = fs.readFileSync(path.join(out, 'chart.svg'), 'utf8');
      for (const { id, title, crd } of ROWS) {
        expect(results.rows[id], id).to.have.keys('ours', 'crd');
        expect(stdout).to.include(crd ? `${title} ÷ CRD` : title);
        expect(chart).to.include(`>${title}<`);
      }
      expect(results.setup).to.include({ applications: 10, otherApplications: 3 });
      expect(results.notes).to.deep.equal([]);
      expect(results.writesPerSecond).to.have.keys('ours', 'crd');
      expect(results.hostRequests.get.ours).to.include({ 'GET helmreleases': 1 });
      expect(results.scale).to.include({ applications: 20, watchers: 10 });
    } finally {
      fs.rmSync(out, { recursive: true });
    }
  });

  it('names the parts when asked for one that it lacks', async () => {
    const { status, stderr } = await bench('--only get,lists');
    expect(status).to.equal(1);
    expect(stderr).to.include('There is no part "lists". The parts are list, ');
  });

  it('takes the median and the 99th percentile by rank', () => {
    const samples = Array.from({ length: 200 }, (_, index) => ({ ms: 200 - index, bytes: 7 }));
    expect(summarize(samples)).to.deep.equal({ samples: 200, medianMs: 100, p99Ms: 198, medianBytes: 7 });
  });

  it('judges only the targets that were measured', () => {
    const get = { ours: { medianMs: 5 }, crd: { medianMs: 2 }, peer: { medianMs: 1 } };
    const verdicts = judge({
      rows: { get, patch: { ours: { medianMs: 6 }, crd: { medianMs: 2 } } },
      peakMiB: {},
    } as any);
    expect(verdicts).to.deep.equal([
      { target: 'Get ÷ CRD', value: 2.5, limit: 2.5, met: true },
      { target: 'Patch ÷ CRD', value: 3, limit: 2.5, met: false },
    ]);
  });

  it('tells a changed, a missing and an extra answer', () => {
    const answers = (entries: object) => new Map(Object.entries(entries));
    const expected = answers({ a: { x: 1, y: 2 } });
    expect(firstDifference(expected, answers({ a: { y: 2, x: 1 } }))).to.equal(undefined);
    expect(firstDifference(expected, answers({ a: { x: 1 } }))).to.equal('a is {"x":1,"y":2} against {"x":1}');
    expect(firstDifference(expected, answers({}))).to.include('against "nothing"');
    expect(firstDifference(expected, answers({ a: { x: 1, y: 2 }, b: 3 }))).to.equal('b is "nothing" against 3');
  });
});
