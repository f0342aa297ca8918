import { expect } from 'chai';
import { decodeYaml } from '../../apis/codec/yaml-codec.js';
import { databases } from '../registry/apps/fixture.js';
import { parseStep } from '../support/flux-recording.js';
import { cli } from './cli.js';
import { kubectlIn, TENANT_ADMIN } from './plugin.js';

const RESTORE = { apiGroups: ['apps.cozystack.io'], resources: ['postgreses/history'], verbs: ['create'] };
const STALLED = 'observed=1 Stalled=True/RetriesExceeded/1 Ready=False/InstallFailed/1';
const POST = { method: 'POST', path: /history$/ };

/** A tenant with the application `postgres/db`. The test plays Flux. */
async function tenant(rules = [...TENANT_ADMIN, RESTORE]) {
  const t = await databases();
  const { cluster, api, namespace } = t;
  const [item, stored] = [`${t.path}/db`, `${t.releases}/postgres-db`];
  const proxy = await cluster.faultProxy();
  await cluster.grant('alice', rules, namespace);
  await t.create('db', { replicas: 1 });

  /** Writes a status, given as in a line of Flux's recording. */
  function fluxSays(line: string, message = 'as Flux says', more = {}) {
    const { status } = parseStep(`0 ${line}`);
    const conditions = status.conditions.map((one) => ({
      ...one,
      message,
      lastTransitionTime: '2026-01-01T00:00:00Z',
    }));
    return api.must('patch', `${stored}/status`, { status: { ...status, conditions, ...more } });
  }
  return {
    ...{ ...t, item, stored, proxy, fluxSays },
    edit: (spec: object, metadata?: object) => api.must('patch', item, { spec, metadata }),
    kubectl: kubectlIn(cluster, namespace, { user: 'alice', via: proxy }),
    operator: kubectlIn(cluster, namespace),
  };
}

async function exits(code: number, running: Promise<{ status: number | null; stdout: string; stderr: string }>) {
  const result = await running;
  expect(result.status, result.stdout + result.stderr).to.equal(code);
  expect(result.stdout + result.stderr).not.to.match(/[^\P{Cc}\n]/u);
  return result;
}

describe('kubectl cozy', function () {
  this.timeout(120_000);

  it('names itself in help and errors, and serves nothing', async () => {
    const { kubectl } = await tenant();
    const [help, unknown, unnamed, missing] = await Promise.all([
      exits(0, kubectl('cozy undo --help')),
      exits(2, kubectl('cozy serve')),
      exits(2, kubectl('cozy -n=other undo postgres')),
      exits(2, kubectl('cozy history postgreses.apps.cozystack.io/nope')),
    ]);
    expect(help.stdout).to.contain('Usage: kubectl cozy undo');
    expect(unknown.stderr).to.contain("unknown command 'serve'");
    expect(unnamed.stderr).to.contain('"kubectl cozy status -n other" lists them');
    expect(missing.stderr).to.contain('there is no Postgres "nope"');
  });

  describe('status', () => {
    it('says why an application has failed, with its own Events and what to do next', async () => {
      const t = await tenant();
      const { uid } = (await t.fluxSays(STALLED, 'no \x1b[2Jroom\nat all')).metadata;
      for (const kind of ['Postgres', 'HelmRelease']) {
        const involvedObject = { kind, uid, name: 'db', namespace: t.namespace };
        const event = { metadata: { generateName: 'db.' }, involvedObject, type: 'Warning', message: `of the ${kind}` };
        await t.api.must('post', `/api/v1/namespaces/${t.namespace}/events`, event);
      }
      const env = { KUBECONFIG: t.cluster.controlPlane.adminKubeconfig };
      const [{ stdout }, yaml] = await Promise.all([
        exits(0, t.kubectl('cozy status postgres/db')),
        exits(0, cli(['status', 'Postgres', 'db', '-n', t.namespace, '-oyaml'], { env })),
      ]);
      expect(stdout).to.match(
        /^State: +Stalled\nReady: +False\nReason: +InstallFailed\nMessage: +no +\[2Jroom\n +at all$/m,
      );
      expect(stdout).to.contain('of the Postgres').and.not.contain('of the HelmRelease');
      // It has never been edited, so there is nothing to undo.
      expect(stdout).to.contain('kubectl cozy retry postgres/db --wait\n').and.not.contain('undo');
      const report: any = decodeYaml(yaml.stdout).value;
      expect(report).to.include({ state: 'Stalled', reason: 'InstallFailed', message: 'no \x1b[2Jroom\nat all' });
      expect(report.next[0].run).to.equal(`cozy-apiserver retry postgres/db --wait -n ${t.namespace}`);
    });

    it('lists the applications of a namespace, or of all, which refresh does not take for a kind', async () => {
      const t = await tenant();
      await t.fluxSays(STALLED, 'no \x1b[2Jroom');
      await t.create('other', {}, { labels: { of: t.namespace } });
      const [own, all, none] = await Promise.all([
        exits(0, t.kubectl('cozy status')),
        exits(0, t.operator(`cozy status -A -l of=${t.namespace}`)),
        exits(0, t.kubectl('cozy status tenants -o json')),
        exits(0, t.operator('cozy refresh --dry-run')),
      ]);
      expect(own.stdout).to.match(/^NAME .*\npostgres\/db +False .*no +\[2Jroom\npostgres\/other +Unknown .*\n$/);
      expect(all.stdout).to.match(new RegExp(`^NAMESPACE .*\n${t.namespace} +postgres/other .*\n$`));
      expect(JSON.parse(none.stdout).items).to.eql([]);
    });

    it('waits for the present generation, through a failure and an outage, with no right to read Events', async () => {
      const t = await tenant(TENANT_ADMIN.slice(0, 1));
      await t.fluxSays('observed=1 Ready=True/InstallSucceeded/1');
      await t.edit({ replicas: 2 });
      const waiting = t.kubectl('cozy status postgres/db --wait -o json');
      await waiting.says('Flux has not applied generation 2');
      t.proxy.inject('/postgreses/db', { code: 500, message: 'restarting' }, 1);
      t.proxy.inject('/postgreses/db', { code: 503, headers: { 'retry-after': '0' } }, 1);
      await t.fluxSays('observed=2 Ready=False/UpgradeFailed/2');
      await waiting.says('Flux will try again after UpgradeFailed');
      await t.fluxSays('observed=2 Ready=True/UpgradeSucceeded/2');
      const report = JSON.parse((await exits(0, waiting)).stdout);
      expect(report).to.deep.include({ state: 'Ready', wait: { outcome: 'ready', message: 'is Ready' } });
      expect(report).not.to.have.property('events');
    });

    it('ends the wait with 1 for what cannot turn Ready, and with 130 on Ctrl-C', async () => {
      const endings = {
        'is Stalled: RetriesExceeded: no room; InstallFailed: no room': (t) => t.fluxSays(STALLED, 'no room'),
        'is suspended': (t) => t.api.must('patch', t.stored, { spec: { suspend: true } }),
        'has been deleted': (t) => t.api.must('delete', t.item),
      };
      const ended = Object.entries(endings).map(async ([text, act]) => {
        const t = await tenant();
        const waiting = t.kubectl('cozy status postgres/db --wait');
        await waiting.says('Flux has reported nothing');
        await act(t);
        expect((await exits(1, waiting)).stderr).to.contain(`postgres/db ${text}`);
      });
      await Promise.all(ended);
      const { kubectl } = await tenant();
      const [late, stopped] = ['--timeout=1s', '--timeout=1h'].map((flag) =>
        kubectl('cozy status postgres/db -w', flag),
      );
      await stopped.says('Flux has reported nothing');
      stopped.child.kill('SIGINT');
      await exits(130, stopped);
      expect((await exits(1, late)).stderr).to.contain('is not Ready after 1s');
    });
  });

  it('shows the history without values, and those of a revision as text', async () => {
    const t = await tenant();
    await t.edit({ replicas: 3, users: { 'a\x1b[2J': { password: 'secret\x9b\x1b[31m' } } });
    const [table, diff, json, unknown] = await Promise.all([
      exits(0, t.kubectl('cozy history postgres db')),
      exits(0, t.kubectl('cozy history postgres db --revision 2')),
      exits(0, t.kubectl('cozy history postgres db -o=json')),
      exits(2, t.kubectl('cozy history postgres db --revision 7')),
    ]);
    expect(table.stdout)
      .to.match(/^2 +\S+ +admin .* replicas, users$/m)
      .and.not.contain('secret');
    expect(diff.stdout.split('\n').slice(1, -1)).to.eql([
      '- replicas: 1',
      '+ replicas: 3',
      '+ users:',
      '+   "a\\e[2J":',
      '+     password: "secret\\x9B\\e[31m"',
      '+     replication: false',
    ]);
    expect(JSON.parse(json.stdout)).to.eql(await t.api.must('get', `${t.item}/history`));
    expect(unknown.stderr).to.contain('those that are kept are 1, 2');
  });

  describe('undo', () => {
    it("shows a dry run's diff, the server's Warnings, and who would put the change back", async () => {
      const t = await tenant();
      await t.edit({ replicas: 2 });
      await t.edit({ replicas: 3 }, { annotations: { 'meta.helm.sh/release-name': 'shop' } });
      await t.api.must('patch', t.stored, { spec: { suspend: true } });
      const { stdout, stderr } = await exits(0, t.kubectl('cozy undo --dry-run=server postgres/db --to-revision 1'));
      expect(stdout).to.contain('- replicas: 3\n+ replicas: 1\n').and.contain('(dry run)');
      expect(stderr).to.contain('managed by the Helm release shop').and.contain('the release is suspended');
      expect(await t.values('db')).to.eql({ replicas: 3 });
    });

    it('goes back once, in spite of a write of the status and a lost answer', async () => {
      const t = await tenant();
      await t.edit({ replicas: 2 });
      t.proxy.inject(POST, { before: () => t.fluxSays('observed=2 Ready=False/UpgradeFailed/2') }, 1);
      t.proxy.inject(POST, 'lose-reply', 1);
      const { stdout } = await exits(0, t.kubectl('cozy undo postgres/db -o json'));
      expect(JSON.parse(stdout)).to.deep.include({ result: 'restored', restored: 1, revision: 3, paths: ['replicas'] });
      expect(t.proxy.seen(POST)).to.have.length(2);
      expect(await t.values('db')).to.eql({ replicas: 1 });
    });

    it('leaves a change alone that came after its read', async () => {
      const t = await tenant();
      await t.edit({ replicas: 2 });
      t.proxy.inject(POST, { before: () => t.edit({ replicas: 5 }) }, 1);
      const { stderr } = await exits(2, t.kubectl('cozy undo postgres/db'));
      expect(stderr).to.contain('admin has changed postgres/db meanwhile');
      expect(await t.values('db')).to.eql({ replicas: 5 });
    });

    it('says when there is nothing to undo, and which right is missing', async () => {
      const t = await tenant(TENANT_ADMIN);
      const [first, denied] = await Promise.all([
        exits(2, t.kubectl('cozy undo postgres/db')),
        exits(2, t.kubectl('cozy undo postgres/db --to-revision=1')),
      ]);
      expect(first.stderr).to.contain('there is nothing to undo');
      expect(denied.stderr).to.contain('needs "create" on the history subresource');
    });
  });

  it('retries, and takes no old Stalled for the outcome', async () => {
    const t = await tenant();
    await t.fluxSays(STALLED, 'the old failure', { lastHandledReconcileAt: 'earlier' });
    const waiting = t.kubectl('cozy retry postgres/db --force --wait');
    await waiting.says('waiting for Flux to handle the request');
    const { annotations } = (await t.release('db')).metadata;
    const [token, ...others] = ['requested', 'reset', 'force'].map(
      (key) => annotations[`reconcile.fluxcd.io/${key}At`],
    );
    expect(others).to.eql([token, token]);
    await t.fluxSays(STALLED, 'the new failure', { lastHandledReconcileAt: token });
    expect((await exits(1, waiting)).stderr)
      .to.contain('the new failure')
      .and.not.contain('the old failure');
  });

  it('lets an operator suspend and resume, and tells a tenant why not', async () => {
    const t = await tenant();
    await t.create('another');
    expect((await exits(0, t.operator('cozy suspend postgres/db'))).stdout).to.equal('postgres/db suspended\n');
    const [resumed, retried] = await Promise.all([
      exits(2, t.kubectl('cozy resume postgres/db')),
      exits(2, t.kubectl('cozy retry postgres/db')),
    ]);
    expect(resumed.stderr).to.contain('only an operator may');
    expect(retried.stderr).to.contain('it is suspended');
    expect((await t.release('db')).spec.suspend).to.equal(true);
    expect((await t.release('another')).spec).not.to.have.property('suspend');
    await exits(0, t.operator('cozy resume postgres/db'));
    expect((await t.release('db')).spec).not.to.have.property('suspend');
  });
});
