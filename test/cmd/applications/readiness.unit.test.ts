import { expect } from 'chai';
import { readinessOf } from '../../../cmd/applications/readiness.js';
import { fluxStatus } from '../../../registry/apps/status/flux.js';
import { parseStep, readRecording } from '../../support/flux-recording.js';

function stateAt(line: string) {
  const { generation, suspend, status } = parseStep(line);
  const metadata = { generation };
  return readinessOf({ metadata, status: fluxStatus({ metadata, spec: { suspend }, status }) }).state;
}

/** Each generation with each state that it goes through. */
const RECORDED = {
  'an install and an upgrade': '1 upgrading, 1 ready, 2 upgrading, 2 ready',
  'a failed upgrade and its repair': '1 ready, 2 upgrading, 2 failed, 3 upgrading, 3 ready',
  'a bad edit during a good upgrade': '1 ready, 2 upgrading, 3 upgrading, 3 failed',
  'an edit while the values Secret is missing': '1 ready, 2 upgrading, 2 ready',
  'a stalled install and its repair': '1 upgrading, 1 failed, 2 upgrading, 2 ready',
  'a health check that does not compile': '1 ready, 2 upgrading, 2 failed',
  'an edit under a suspension': '1 ready, 2 suspended, 3 suspended, 4 upgrading, 4 ready',
};

const OTHERS = {
  'a chart that does not render, which Flux does not count': [
    '2 observed=2 attempted=2 Ready=False/UpgradeFailed/2',
    'failed',
  ],
  'a retry of a failed upgrade': [
    '2 observed=2 attempted=2 upgradeFailures=1 Ready=Unknown/Progressing/2 Released=False/UpgradeFailed/2',
    'failed',
  ],
  'an older upgrade that fails after the edit': [
    '3 observed=2 attempted=2 upgradeFailures=1 Ready=False/UpgradeFailed/3 Released=False/UpgradeFailed/3',
    'upgrading',
  ],
  'a dependency that is not ready': ['2 observed=2 attempted=1 Ready=False/DependencyNotReady/2', 'upgrading'],
};

describe('what refresh makes of a status', () => {
  for (const [name, expected] of Object.entries(RECORDED)) {
    it(`follows Flux through ${name}`, () => {
      const states = readRecording()
        .get(name)!
        .map((line) => `${parseStep(line).generation} ${stateAt(line)}`);
      expect(states.filter((state, i) => state !== states[i - 1]).join(', ')).to.equal(expected);
    });
  }

  it('never takes for ready what Helm has not installed', () => {
    const ready = [...readRecording().values()].flat().filter((line) => stateAt(line) === 'ready');
    expect(ready).not.to.be.empty;
    expect(ready.filter((line) => !parseStep(line).installed)).to.deep.equal([]);
  });

  for (const [name, [line, expected]] of Object.entries(OTHERS)) {
    it(`takes ${name} for ${expected}`, () => expect(stateAt(line)).to.equal(expected));
  }
});
