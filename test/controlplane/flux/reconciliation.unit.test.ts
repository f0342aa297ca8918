import { expect } from 'chai';
import fc from 'fast-check';
import { RECONCILE_ANNOTATIONS } from '../../../apis/helm/types.js';
import { findCondition } from '../../../apis/meta/types.js';
import { readinessOf } from '../../../cmd/applications/readiness.js';
import { SIMULATE_ANNOTATION, wantedOutcome } from '../../../controlplane/flux/outcome.js';
import { planReconciliation } from '../../../controlplane/flux/reconciliation.js';
import { fluxStatus } from '../../../registry/apps/status/flux.js';
import { CALLER_PREFIX } from '../../../registry/backing/prefixed-keys.js';
import { formatStep, readRecording } from '../../support/flux-recording.js';

const newRelease = (): any => ({
  metadata: { generation: 1, annotations: {} },
  spec: { values: { size: 1 } },
  status: { observedGeneration: -1 },
});

function setSpec(release: any, fields: object) {
  release.spec = { ...release.spec, ...fields };
  release.metadata.generation++;
}

let requests = 0;
const request =
  (...kinds: (keyof typeof RECONCILE_ANNOTATIONS)[]) =>
  ({ metadata }: any) => {
    requests++;
    for (const kind of kinds) metadata.annotations[RECONCILE_ANNOTATIONS[kind]] = `request ${requests}`;
  };
const annotate = (value: string) => (release: any) => (release.metadata.annotations[SIMULATE_ANNOTATION] = value);

const USER = {
  edit: (release: any) => setSpec(release, { values: { size: release.spec.values.size + 1 } }),
  suspend: (release: any) => setSpec(release, { suspend: true }),
  resume: (release: any) => setSpec(release, { suspend: false }),
  fail: annotate('fail'),
  stall: annotate('stall'),
  mend: annotate(''),
  request: request('request'),
  retry: request('request', 'reset'),
  force: request('request', 'force'),
};
type Action = keyof typeof USER;

/** Each step is the user's actions, such as `edit fail`, and then one reconciliation. Gives every status written. */
function play(steps: string[], release = newRelease()) {
  return steps.flatMap((step) => {
    for (const action of step.split(' ').filter(Boolean)) USER[action as Action](release);
    const plan = planReconciliation(release);
    return [plan?.during, plan?.after()]
      .filter(Boolean)
      .map((status) => structuredClone(Object.assign(release, { status })));
  });
}

describe('the simulated Flux', () => {
  const recorded = {
    'an install and an upgrade': ['', 'edit'],
    'a failed upgrade and its repair': ['', 'edit fail', 'edit mend'],
    'a stalled install and its repair': ['stall', 'edit mend'],
    'an edit under a suspension': ['', 'suspend', 'edit', 'resume'],
    'a suspension with no edit': ['', 'suspend', 'resume'],
    'a suspension before the install': [],
  };
  // The simulation has reasons of its own, and installs nothing.
  const shapeOf = (line: string) =>
    line.replace(' installed', '').replace(/\b(Ready|Released|Stalled)=(\w+)\/\w+/g, '$1=$2');

  for (const [name, steps] of Object.entries(recorded)) {
    it(`writes only states that the real one wrote, in order and up to the last, in ${name}`, () => {
      const real = readRecording().get(name)!.map(shapeOf);
      const born = newRelease();
      born.spec.suspend = steps.length === 0;
      const states = play(born.spec.suspend ? ['', 'resume'] : steps, born);
      const simulated = states.map(({ metadata, spec, status }) =>
        shapeOf(formatStep({ generation: metadata.generation, suspend: spec.suspend, installed: false, status })),
      );
      // Some recordings start when the install is over.
      const compared = real[0].includes('observed=-1') ? simulated : simulated.slice(1);
      expect(real.filter((line) => compared.includes(line))).to.eql(compared);
      expect(compared.at(-1)).to.equal(real.at(-1));
    });
  }

  it('upgrades a release that is Ready only if the request is forced', () => {
    const readiness = (step: string) =>
      play(['', step])
        .slice(2)
        .map((one) => findCondition(one, 'Ready')?.status);
    expect(readiness('retry')).to.eql(['True']);
    expect(readiness('force')).to.eql(['Unknown', 'True']);
  });

  it('counts failures until a reset, an edit or a success', () => {
    const failures = (...steps: string[]) => play(['', 'fail', 'request', ...steps]).at(-1).status.upgradeFailures;
    expect([failures(), failures('retry'), failures('edit'), failures('mend')]).to.eql([2, 1, 1, undefined]);
  });

  it("reads the application's annotation and the release's own, which wins", () => {
    const outcome = (annotations: Record<string, string>, generation = 2) =>
      wantedOutcome({ metadata: { annotations, generation } });
    const onApplication = { [CALLER_PREFIX + SIMULATE_ANNOTATION]: 'fail@2' };
    expect([1, 2, 3].map((generation) => outcome(onApplication, generation).result)).to.eql(['ready', 'fail', 'ready']);
    expect(outcome({ ...onApplication, [SIMULATE_ANNOTATION]: 'stall' }).result).to.equal('stall');
    for (const value of ['Fail', 'fail@', 'fail@0', 'fail\n', 'x'.repeat(50_000)]) {
      const { result, message } = outcome({ [SIMULATE_ANNOTATION]: value });
      expect(result).to.equal('stall');
      expect(message).to.have.length.below(300).and.contain('must be fail, stall').and.not.contain('\n');
    }
  });

  it('comes to rest in the state that was asked for, whatever users do while it works, and if it is cut off', () => {
    const actions = fc.array(fc.constantFrom(...(Object.keys(USER) as Action[])), { maxLength: 3 });
    const rounds = fc.array(fc.record({ before: actions, meanwhile: actions, isCutOff: fc.boolean() }));
    const property = fc.property(rounds, (all) => {
      const release = newRelease();
      for (const { before, meanwhile, isCutOff } of all) {
        for (const action of before) USER[action](release);
        const plan = planReconciliation(structuredClone(release));
        release.status = plan?.during ?? release.status;
        for (const action of meanwhile) USER[action](release);
        if (plan && !isCutOff) release.status = plan.after();
      }
      play([release.spec.suspend ? 'resume' : ''], release);

      expect(planReconciliation(release)).to.equal(undefined);
      const { annotations } = release.metadata;
      const status = fluxStatus(release);
      const { state } = readinessOf({ metadata: release.metadata, status } as any);
      expect(state).to.equal(annotations[SIMULATE_ANNOTATION] ? 'failed' : 'ready');
      expect(Boolean(findCondition({ status }, 'Stalled'))).to.equal(annotations[SIMULATE_ANNOTATION] === 'stall');
      expect(status.lastHandledReconcileAt).to.equal(annotations[RECONCILE_ANNOTATIONS.request]);
    });
    fc.assert(property, { seed: 18, numRuns: 500 });
  });
});
