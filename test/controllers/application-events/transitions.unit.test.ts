import { expect } from 'chai';
import { Transitions } from '../../../controllers/application-events/transitions.js';
import { readRecording, releasesOf } from '../../support/flux-recording.js';

const NEWS = {
  'an install and an upgrade': 'Installed Upgraded',
  'a failed upgrade and its repair': 'Failed Upgraded',
  'a bad edit during a good upgrade': 'Failed',
  'an edit while the values Secret is missing': 'Failed Upgraded',
  'a stalled install and its repair': 'Failed Stalled Upgraded',
  'a health check that does not compile': 'Failed Stalled',
  'an edit under a suspension': 'Suspended Resumed Upgraded',
  'a suspension with no edit': 'Suspended Resumed',
  'a suspension and an edit during an upgrade': 'Suspended Resumed Upgraded',
  'a suspension before the install': 'Resumed Installed',
};

/** What a replica finds that starts at the first of these versions. */
function follow([first, ...later]: any[]) {
  const transitions = new Transitions(first);
  return later.flatMap((release) => transitions.next(release));
}

const reasons = (releases: any[]) => follow(releases).map(({ reason }) => reason);
const names = (releases: any[]) => follow(releases).map(({ reason, identity }) => `${reason} ${identity}`);

/** A replica that starts late or lists again must not find anything under another name. */
function expectAgreement(releases: any[]) {
  const all = names(releases);
  expect(new Set(all).size).to.equal(all.length);
  for (let start = 0; start < releases.length; start++) {
    for (let lost = start + 1; lost < releases.length; lost++) {
      for (let back = lost; back < releases.length; back++) {
        const seen = [...releases.slice(start, lost), ...releases.slice(back)];
        expect(all, `versions ${start} to ${lost - 1}, and from ${back}`).to.include.members(names(seen));
      }
    }
  }
}

describe('the transitions of an application', () => {
  const READY = '1 observed=1 attempted=1 Ready=True/InstallSucceeded/1 Released=True/InstallSucceeded/1';

  for (const [name, lines] of readRecording()) {
    it(`are the same on every replica, as recorded under helm-controller: ${name}`, () => {
      expect(reasons(releasesOf(lines)).join(' ')).to.equal(NEWS[name]);
      expectAgreement(releasesOf(lines));
    });
  }

  it('include a failure once, however often Flux retries or rolls back', () => {
    const retry = ['False/UpgradeFailed', 'False/RollbackSucceeded', 'Unknown/Progressing'].map(
      (ready) => `2 observed=2 attempted=2 Ready=${ready}/2 Released=False/UpgradeFailed/2`,
    );
    const releases = releasesOf([READY, ...retry, ...retry, ...retry]);
    expect(follow(releases).map(({ severity, message }) => [severity, message])).to.eql([
      ['Warning', 'Flux says UpgradeFailed'],
    ]);
    expectAgreement(releases);
  });

  it('include a recovery that needs no upgrade, and the same failure after it', () => {
    const failed = '1 observed=1 attempted=1 Ready=False/ValuesError/1 Released=True/InstallSucceeded/1';
    const releases = releasesOf([READY, failed, READY, failed, READY]);
    expect(reasons(releases)).to.eql(['Failed', 'Recovered', 'Failed', 'Recovered']);
    expectAgreement(releases);
  });

  it('include each change between two failures, but no retry of either', () => {
    const [helm, retry, values] = ['False/UpgradeFailed', 'Unknown/Progressing', 'False/ValuesError'].map(
      (ready) => `2 observed=2 attempted=2 Ready=${ready}/2 Released=False/UpgradeFailed/2`,
    );
    const releases = releasesOf([READY, helm, values, values, retry, helm, retry, helm, values, helm]);
    expect(follow(releases).map(({ reason, message }) => `${reason}: ${message}`)).to.eql(
      ['UpgradeFailed', 'ValuesError', 'UpgradeFailed', 'ValuesError', 'UpgradeFailed'].map(
        (why) => `Failed: Flux says ${why}`,
      ),
    );
    expectAgreement(releases);
  });

  it('include no wait for a dependency', () => {
    const waiting = 'Ready=False/DependencyNotReady/1';
    const installed = `1 observed=1 attempted=1 ${waiting} Released=True/InstallSucceeded/1`;
    expect(reasons(releasesOf(['1', `1 ${waiting}`, READY, installed, READY]))).to.eql(['Installed']);
  });

  it('hold at most 1 KiB of a message', () => {
    const releases = releasesOf(['1', '1 Ready=False/ValuesError/1']);
    releases[1].status.conditions[0].message = 'x'.repeat(5000);
    expect(follow(releases).map(({ message }) => message)).to.eql([`${'x'.repeat(1021)}...`]);
  });

  it('include each suspension, even if Flux does nothing in between', () => {
    const releases = releasesOf(['1', '2 suspend', '3 suspend', '4', '5 suspend', '6']);
    expect(reasons(releases)).to.eql(['Suspended', 'Resumed', 'Suspended', 'Resumed']);
    expectAgreement(releases);
  });

  it('include an uninstall only if it fails', () => {
    const uninstall = (reason: string) =>
      reasons(releasesOf([READY, `2 observed=1 attempted=1 Ready=False/${reason}/2 Released=False/${reason}/2`]));
    expect(uninstall('UninstallSucceeded')).to.eql([]);
    expect(uninstall('UninstallFailed')).to.eql(['Failed']);
  });

  it('include each outage of the workloads, and health only after one', () => {
    const version = (state: string) => {
      const [status, since] = state.split('@');
      const record = JSON.stringify({ uid: 'u', workloads: { status, reason: 'R', message: 'M' } });
      const annotations = { 'apps.cozystack.io/status': record, 'apps.cozystack.io/unhealthy-since': since };
      return { metadata: { uid: 'u', annotations } };
    };
    const releases = 'Unknown True False@3 False@3 Unknown True False@7 True'.split(' ').map(version);
    expect(reasons(releases).join(' ')).to.equal(
      'WorkloadsUnhealthy WorkloadsHealthy WorkloadsUnhealthy WorkloadsHealthy',
    );
    expectAgreement(releases);

    const foundAtStart = 'True False False True False@9'.split(' ').map(version);
    expect(reasons(foundAtStart)).to.eql(['WorkloadsHealthy', 'WorkloadsUnhealthy']);
    expectAgreement(foundAtStart);
  });
});
