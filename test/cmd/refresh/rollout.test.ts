import { expect } from 'chai';
import { testCluster } from '../../support/cluster.js';
import type { ProxiedRequest } from '../../support/fault-proxy.js';
import { until } from '../../support/until.js';
import { factory, NEW, OLD, outcomesIn, outdatedFleet, URL_PATH } from './fleet.js';

const YES = ['--yes', '-o', 'json'];

const isWrite = ({ method, query }: ProxiedRequest) => method === 'POST' && !query.has('dryRun');

describe('the rollout of refresh', function () {
  this.timeout(120_000);
  after(async () => (await testCluster()).setPlatformValues(undefined));

  it('moves one at a time, and waits through a Ready=False that is not about the edit', async () => {
    const t = await outdatedFleet('a', 'b');
    const run = t.start(...YES);
    await t.whenMoved('a');
    await t.fluxSays('a', 'observed=1 Ready=False/UpgradeFailed/1');
    await run.says('waiting (UpgradeFailed');
    await t.fluxSays('a', 'observed=1 Ready=False/DependencyNotReady/2');
    await run.says('waiting (DependencyNotReady');
    expect(await t.urls()).to.deep.equal([NEW, OLD]);
    await t.succeed('a');
    await t.whenMoved('b');
    await t.succeed('b');
    const { status, stdout } = await run.ended;
    const fields = [{ path: URL_PATH, state: 'changed', stored: OLD, current: NEW }];
    const common = { namespace: t.namespace, kind: 'KubernetesNodes', fields, action: 'refresh', outcome: 'ready' };
    expect(status).to.equal(0);
    expect(JSON.parse(stdout)).to.deep.equal({
      ...{ result: 'done', selected: 2, left: { others: 0, withdrawn: 0 } },
      applications: ['a', 'b'].map((name) => ({ ...common, name })),
    });
  });

  it('starts no more after a failure, sees the others to their end, and goes on when it is run again', async () => {
    const t = await outdatedFleet('a', 'b', 'c');
    const run = t.start(...YES, '--max-unavailable=2');
    await Promise.all([t.whenMoved('a'), t.whenMoved('b')]);
    await t.fail('a');
    await run.says('failed: UpgradeFailed: no such image');
    await t.succeed('b');
    const first = await run.ended;
    expect(first.status).to.equal(1);
    expect(outcomesIn(first.stdout)).to.deep.equal(['a refresh failed', 'b refresh ready', 'c refresh pending']);

    expect(await t.urls()).to.deep.equal([NEW, NEW, OLD]);

    const again = t.start(...YES);
    await t.whenMoved('c');
    await t.succeed('c');
    const { status, stdout, stderr } = await again.ended;
    expect(stderr).to.match(/Skip .*\/a: it was refreshed earlier, and has failed .*no such image/);
    expect([status, ...outcomesIn(stdout)]).to.deep.equal([0, 'a skip skipped', 'c refresh ready']);
  });

  it('does not wait for one that was never refreshed', async () => {
    const t = await outdatedFleet('a', 'edited');
    await t.api.must('patch', `${t.path}/edited`, { spec: { minReplicas: 3 } });
    await t.fail('edited');
    await t.create('stuck', {});
    await t.api.must('patch', `${t.path}/stuck`, { spec: { minReplicas: 3 } });
    await t.create('new', {});
    await t.fluxSays('new', 'observed=1 Ready=False/InstallFailed/1');
    const { stdout } = await t.refresh('--dry-run', '-o', 'json');
    expect(outcomesIn(stdout)).to.deep.equal(['a refresh pending', 'edited skip skipped']);
  });

  it('mends one that a bad default broke, with --include-not-ready', async () => {
    const t = await outdatedFleet('a');
    await t.api.must('post', `${t.path}/a/defaults`, {});
    await t.fail('a');
    await t.cluster.setPlatformValues(factory(OLD));
    const run = t.start(...YES, '--include-not-ready');
    await run.says('waiting (UpgradeFailed');
    await t.succeed('a', 3);
    expect([(await run.ended).status, await t.urls()]).to.deep.equal([0, [OLD]]);
  });

  it('says where it was on Ctrl-C, and first waits for that one when it is run again', async () => {
    const t = await outdatedFleet('a', 'b');
    const first = t.start('--yes', 'kubernetesnodes/b');
    await first.says('/b: waiting');
    first.child.kill('SIGINT');
    const { status, stdout } = await first.ended;
    expect(status).to.equal(130);
    expect(stdout).to.match(/Interrupted: 1 under way\.\n.*\/b: it has the new values/);

    const second = t.start(...YES);
    await second.says('/b: waiting');
    expect(await t.urls()).to.deep.equal([OLD, NEW]);
    await t.succeed('b');
    await t.whenMoved('a');
    await t.succeed('a');
    expect(outcomesIn((await second.ended).stdout)).to.deep.equal(['a refresh ready', 'b wait ready']);
  });

  it('stops when one is not Ready in time, and gets past it when it is run again', async () => {
    const t = await outdatedFleet('a', 'b');
    const { status, stdout } = await t.refresh(...YES, '--timeout=1s');
    expect([status, outcomesIn(stdout)]).to.deep.equal([1, ['a refresh timed-out', 'b refresh pending']]);
    const again = await t.refresh(...YES, '--timeout=1s');
    expect(outcomesIn(again.stdout)).to.deep.equal(['a wait skipped', 'b refresh timed-out']);
  });

  it('waits for those of an earlier run, also if they are outdated again, and sees a failure after the timeout', async () => {
    const t = await outdatedFleet('a', 'b', 'c');
    for (const name of ['a', 'b']) await t.api.must('post', `${t.path}/${name}/defaults`, {});
    await t.cluster.setPlatformValues(factory('https://newer'));
    const run = t.start('-o', 'json', '--timeout=1s');
    await run.says('[y/N]');
    await t.fail('b');
    run.child.stdin.end('yes');
    const { status, stdout } = await run.ended;
    expect([status, ...outcomesIn(stdout)]).to.deep.equal([1, 'a wait skipped', 'b wait failed', 'c refresh pending']);
  });

  it('follows an edit while it waits, goes on after a delete, and stops at a suspension', async () => {
    const t = await outdatedFleet('a', 'b', 'c', 'd', 'e');
    const run = t.start(...YES);
    const editWhileWaiting = async (name: string, spec: object) => {
      await run.says(`/${name}: waiting`);
      await t.api.must('patch', `${t.path}/${name}`, { spec });
      await t.succeed(name, 2);
      await run.says(`/${name}: waiting (Progressing: Flux has not applied generation 3`);
      await t.succeed(name, 3);
    };
    await editWhileWaiting('a', { minReplicas: 3 });
    await editWhileWaiting('b', { talos: { imageFactoryURL: 'https://mine' } });
    await t.whenMoved('c');
    await t.api.must('delete', `${t.path}/c`);
    await t.whenMoved('d');
    await t.suspend('d');
    const { status, stdout } = await run.ended;
    expect(status).to.equal(1);
    const outcomes = JSON.parse(stdout).applications.map(({ outcome, message }: any) => [outcome, message]);
    expect(outcomes).to.deep.equal([
      ['ready', undefined],
      ['skipped', `another edit has replaced the new ${URL_PATH}`],
      ['skipped', 'it has been deleted'],
      ['failed', 'it was suspended before it turned Ready'],
      ['pending', undefined],
    ]);
  });

  it('gets through busy answers, a conflict and a lost reply with one edit, and prints Warnings', async () => {
    const t = await outdatedFleet('a');
    const via = await t.cluster.faultProxy();
    const headers = { 'retry-after': '0', warning: '299 - "mind the \\"gap\\""' };
    via.inject({ method: 'GET', path: '/defaults' }, { code: 429, headers }, 2);
    via.inject(isWrite, { code: 503, headers }, 1);
    via.inject(isWrite, { before: () => t.fluxSays('a', 'observed=1 Ready=True/InstallSucceeded/1') }, 1);
    via.inject(isWrite, 'lose-reply', 1);
    const run = t.start(...YES, t.kubeconfig({ via }));
    await run.says('/a: waiting');
    await t.succeed('a');
    const { status, stderr } = await run.ended;
    expect(status, stderr).to.equal(0);
    expect(stderr.match(/^Warning: .*/gm)).to.deep.equal([`Warning: KubernetesNodes ${t.namespace}/a: mind the "gap"`]);
    const bodies = via.seen(isWrite).map(({ body }) => JSON.parse(body));
    expect(bodies.map(({ paths }) => paths)).to.deep.equal([[URL_PATH], [URL_PATH], [URL_PATH]]);
    expect(bodies[2].metadata.resourceVersion).not.to.equal(bodies[1].metadata.resourceVersion);
    expect((await t.release('a')).metadata.generation).to.equal(2);
  });

  it('stores nothing if the Secret changes between its last read and the write', async () => {
    const t = await outdatedFleet('a');
    const via = await t.cluster.faultProxy();
    via.inject(isWrite, { before: () => t.cluster.setPlatformValues(factory('https://newer')) }, 1);
    const { status, stderr } = await t.refresh(...YES, t.kubeconfig({ via }));
    expect(stderr).to.contain('has changed since the plan, so nothing was stored');
    expect([status, await t.urls()]).to.deep.equal([1, [OLD]]);
  });

  it('skips what a webhook denies with any code, and gives up on a server that stays busy', async () => {
    const t = await outdatedFleet('a', 'b', 'c');
    const via = await t.cluster.faultProxy();
    via.inject(isWrite, { code: 503, message: 'admission webhook "w" denied the request: not today' }, 1);
    via.inject(isWrite, { code: 429, headers: { 'retry-after': '0' } });
    const { status, stdout } = await t.refresh(...YES, t.kubeconfig({ via }));
    expect(outcomesIn(stdout)).to.deep.equal(['a refresh skipped', 'b refresh failed', 'c refresh pending']);
    expect([status, via.seen(isWrite).length]).to.deep.equal([1, 6]);
  });

  it('says that a write is in doubt if Ctrl-C comes before its answer', async () => {
    const t = await outdatedFleet('a');
    const via = await t.cluster.faultProxy();
    const hanging = via.inject(isWrite, 'hang');
    const run = t.start('--yes', t.kubeconfig({ via }));
    await until('the write', hanging.hits);
    run.child.kill('SIGINT');
    const { status, stdout } = await run.ended;
    expect(status).to.equal(130);
    expect(stdout).to.contain('may or may not have been stored');
  });
});
