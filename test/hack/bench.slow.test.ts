import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { expect } from 'chai';
import { MAIN } from '../../controlplane/replica.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { ROWS } from '../../hack/bench/results.js';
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
});
