import fs from 'node:fs';
import { expect } from 'chai';
import { decodeYaml } from '../../apis/codec/yaml-codec.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { fluxStatus } from '../../registry/apps/status/flux.js';
import { downloadFirst } from '../support/downloads.js';
import { parseStep, readRecording, releasesOf } from '../support/flux-recording.js';
import { run } from '../support/run.js';
import { findTool } from '../support/tools.js';

const lua = downloadFirst(() => findTool('lua'));

/** The health at each generation, as it changes. */
const HEALTH = {
  'an install and an upgrade': '1 Progressing, 1 Healthy, 2 Progressing, 2 Healthy',
  'a failed upgrade and its repair': '1 Healthy, 2 Progressing, 2 Degraded, 3 Progressing, 3 Healthy',
  'a bad edit during a good upgrade': '1 Healthy, 2 Progressing, 3 Progressing, 3 Degraded',
  'an edit while the values Secret is missing': '1 Healthy, 2 Progressing, 2 Degraded, 2 Progressing, 2 Healthy',
  'a stalled install and its repair': '1 Progressing, 1 Degraded, 2 Progressing, 2 Healthy',
  'a health check that does not compile': '1 Healthy, 2 Progressing, 2 Degraded',
  'an edit under a suspension': '1 Healthy, 2 Suspended, 3 Suspended, 4 Progressing, 4 Healthy',
  'a suspension with no edit': '1 Healthy, 2 Suspended, 3 Progressing, 3 Healthy',
  'a suspension and an edit during an upgrade':
    '1 Healthy, 2 Progressing, 3 Suspended, 4 Suspended, 5 Progressing, 5 Healthy',
  'a suspension before the install': '1 Suspended, 2 Progressing, 2 Healthy',
};

function toLua(value: unknown): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value) ?? 'nil';
  if (Array.isArray(value)) return `{${value.map(toLua).join()}}`;
  return `{${Object.entries(value).map(([key, member]) => `[${toLua(key)}]=${toLua(member)}`)}}`;
}

/** Runs the check on each object, with no library at all, and gives its status and message. */
async function healthOf(objects: object[]) {
  const patch: any = decodeYaml(fs.readFileSync(packageFile('examples/argocd/argocd-cm.yaml'), 'utf8')).value;
  const customizations: any = decodeYaml(patch.data['resource.customizations']).value;
  const input = `
    local check = assert(loadstring([==[${customizations['apps.cozystack.io/*']['health.lua']}]==]))
    getmetatable("").__index = nil
    for _, obj in ipairs(${toLua(objects)}) do
      local health = setfenv(check, { obj = obj, ipairs = ipairs })()
      print(health.status, health.message)
    end`;
  const { status, stdout, stderr } = await run(await lua(), ['-'], { input });
  expect(status, stderr).to.equal(0);
  return stdout
    .split('\n')
    .slice(0, -1)
    .map((line) => line.split('\t'));
}

describe("Argo CD's health check", () => {
  for (const [name, lines] of readRecording()) {
    it(`follows Flux, and is Healthy only for what Helm has installed: ${name}`, async () => {
      const applications = releasesOf(lines).map((one) => ({ metadata: one.metadata, status: fluxStatus(one) }));
      const steps = (await healthOf(applications)).map(([health, message], index) => {
        const { generation, installed } = parseStep(lines[index]);
        if (health === 'Healthy') expect(installed, lines[index]).to.equal(true);
        if (health === 'Degraded') expect(message).to.match(/^Flux says \w+(Failed|Error|Expression)$/);
        return `${generation} ${health}`;
      });
      expect(steps.filter((step, index) => step !== steps[index - 1]).join(', ')).to.equal(HEALTH[name]);
    });
  }

  it('waits for a status, the present generation, a dependency and the workloads', async () => {
    const ready = { type: 'Ready', status: 'True', observedGeneration: 2 };
    const statuses = [
      undefined,
      { conditions: [{ ...ready, observedGeneration: 1 }] },
      { observedGeneration: 1, conditions: [ready] },
      { conditions: [{ ...ready, status: 'False', reason: 'DependencyNotReady', message: 'needs b' }] },
      { conditions: [ready, { type: 'WorkloadsReady', status: 'False', message: 'a Pod is down' }] },
    ];
    const waiting = 'Waiting for Flux to apply generation 2';
    expect(await healthOf(statuses.map((status) => ({ metadata: { generation: 2 }, status })))).to.eql(
      [waiting, waiting, waiting, 'needs b', 'a Pod is down'].map((message) => ['Progressing', message]),
    );
  });

  it('reads a summary, which has no conditions', async () => {
    const statuses = [
      { ready: 'True' },
      { ready: 'True', workloadsReady: 'False' },
      { ready: 'False', message: 'no room' },
      { ready: 'Unknown' },
      { ready: 'Unknown', reason: 'Suspended' },
    ];
    const health = await healthOf(statuses.map((status) => ({ kind: 'ApplicationSummary', metadata: {}, status })));
    expect(health.map((one) => one.join(' ').trim())).to.eql([
      'Healthy',
      'Progressing The workloads are not ready',
      'Degraded no room',
      'Progressing',
      'Suspended',
    ]);
  });
});
