import { expect } from 'chai';
import { fluxStatus } from '../../../registry/apps/status/flux.js';
import { parseStep, readRecording, type Step } from '../../support/flux-recording.js';
import { conditionOf, kstatus, waitPasses } from '../../support/readiness.js';
import { databases, foreignRelease, identity } from './fixture.js';

/** The generations at which kstatus reaches a verdict. At every other step it is still waiting. */
const VERDICTS = {
  'an install and an upgrade': ['1 Current', '2 Current'],
  'a failed upgrade and its repair': ['1 Current', '3 Current'],
  'a bad edit during a good upgrade': ['1 Current'],
  'an edit while the values Secret is missing': ['1 Current', '2 Current'],
  'a stalled install and its repair': ['1 Failed', '2 Current'],
  'a health check that does not compile': ['1 Current', '2 Failed'],
  'an edit under a suspension': ['1 Current', '4 Current'],
  'a suspension with no edit': ['1 Current', '3 Current'],
  'a suspension and an edit during an upgrade': ['1 Current', '5 Current'],
  'a suspension before the install': ['2 Current'],
};

describe("Flux's status", () => {
  describe('as recorded under helm-controller', () => {
    const recording = readRecording();

    /** Puts the release into the step's state. Its values hold the generation, so that a new one moves it. */
    async function enact(t, { generation, suspend, status }: Step) {
      const stored = `${t.releases}/postgres-a`;
      const release = await t.api.must('patch', stored, { spec: { suspend, values: { generation } } });
      await t.api.must('put', `${stored}/status`, { ...release, status });
    }

    it('has verdicts for every sequence', () => {
      expect([...recording.keys()]).to.have.members(Object.keys(VERDICTS));
    });

    for (const [name, lines] of recording) {
      it(`passes for done only what Helm has installed: ${name}`, async () => {
        const t = await databases();
        const release = foreignRelease('postgres-a', { generation: 1 }, { labels: identity('Postgres', 'a') });
        const { suspend } = parseStep(lines[0]);
        await t.api.must('post', t.releases, { ...release, spec: { ...release.spec, suspend } });
        const verdicts = new Set();
        for (const line of lines) {
          const step = parseStep(line);
          await enact(t, step);
          const application = await t.api.must('get', `${t.path}/a`);
          const verdict = kstatus(application);
          const done = verdict === 'Current';
          expect(application.metadata.generation, line).to.equal(step.generation);
          expect(waitPasses(application), line).to.equal(done);
          expect(conditionOf(application, 'Ready')?.status === 'True', line).to.equal(done);
          expect(waitPasses(application, 'Suspended'), line).to.equal(step.suspend);
          if (!step.installed) expect(done || waitPasses(application, 'Released'), line).to.equal(false);
          if (verdict !== 'InProgress') verdicts.add(`${step.generation} ${verdict}`);
        }
        expect([...verdicts]).to.deep.equal(VERDICTS[name]);

        const { status } = await t.cluster.kubectl(
          `-n ${t.namespace} wait --for=condition=Ready --timeout=0 postgres/a`.split(' '),
        );
        expect(status === 0).to.equal(waitPasses(await t.api.must('get', `${t.path}/a`)));
      });
    }
  });

  describe('of one release', () => {
    const [CREATED, CHANGED] = ['2026-01-01T00:00:00Z', '2026-02-01T00:00:00Z'];

    function statusAt(line: string) {
      const { generation, suspend, status } = parseStep(line);
      const conditions = status.conditions.map((condition) => ({ ...condition, lastTransitionTime: CHANGED }));
      const metadata = { generation, creationTimestamp: CREATED };
      return fluxStatus({ metadata, spec: { suspend }, status: { ...status, conditions } });
    }

    const conditionsAt = (line: string) =>
      statusAt(line).conditions.map(({ type, status, reason }) => `${type}=${status}/${reason}`);

    it('is not observed while there is none', () => {
      expect(fluxStatus({ metadata: { generation: 1 } })).to.deep.include({ observedGeneration: -1, conditions: [] });
    });

    it('shows a failure although the generation is not observed', () => {
      const line = '2 observed=1 attempted=1 Ready=False/ValuesError/2';
      expect(conditionsAt(line)).to.deep.equal(['Ready=False/ValuesError']);
    });

    it("drops an older generation's Stalled, whatever generation it is stamped with", () => {
      const stalled = (state: string, stamp: number) =>
        conditionsAt(`${state} Stalled=True/RetriesExceeded/${stamp}`).includes('Stalled=True/RetriesExceeded');
      expect(stalled('2 observed=2 attempted=2', 2)).to.equal(true);
      expect(stalled('3 observed=2 attempted=2', 2)).to.equal(false);
      expect(stalled('3 observed=2 attempted=2', 3)).to.equal(false);
      expect(stalled('3 suspend observed=3 attempted=2', 3)).to.equal(false);
    });

    it('counts the failures of the present generation alone', () => {
      const counts = 'action=upgrade installFailures=1 upgradeFailures=4';
      const action = { lastAttemptedReleaseAction: 'upgrade' };
      const none = { ...action, installFailures: undefined, upgradeFailures: undefined };
      expect(statusAt(`2 observed=1 attempted=2 ${counts}`)).to.include({
        ...action,
        installFailures: 1,
        upgradeFailures: 4,
      });
      expect(statusAt(`3 observed=2 attempted=2 ${counts}`)).to.include(none);
      expect(statusAt(`3 suspend observed=3 attempted=2 ${counts}`)).to.include(none);
    });

    it('dates the conditions that it adds by the release, and not by the clock', () => {
      const times = (line: string) => statusAt(line).conditions.map(({ lastTransitionTime }) => lastTransitionTime);
      expect(times('1 suspend observed=1')).to.deep.equal([CREATED, CREATED]);
      expect(times('2 suspend observed=2 attempted=1 Ready=True/Up/1')).to.deep.equal([CHANGED, CHANGED]);
    });
  });

  it("keeps Flux's status, and Flux as its owner, through an edit", async () => {
    const db = await databases();
    await db.create('a');
    const status = { observedGeneration: 1, lastAttemptedRevision: '1.0.0' };
    const before = await db.api.must('patch', `${db.releases}/postgres-a/status?fieldManager=flux`, { status });
    expect((await db.api.must('patch', `${db.path}/a`, { spec: { replicas: 3 } })).status.version).to.equal('1.0.0');
    const ofFlux = ({ status, metadata }) => [status, metadata.managedFields.find(({ manager }) => manager === 'flux')];
    expect(ofFlux(await db.release('a'))).to.eql(ofFlux(before));
  });
});
