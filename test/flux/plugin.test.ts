import fs from 'node:fs';
import { expect } from 'chai';
import { decodeYamlDocuments } from '../../apis/codec/yaml-codec.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { kubectlIn, TENANT_ADMIN } from '../cmd/plugin.js';
import { until } from '../support/until.js';
import { chart } from './charts.js';
import { fluxPlatform } from './platform.js';
import { fluxTenant, type Tenant } from './tenant.js';

/** Each user is a key of a Secret, so the cluster refuses a name with a space in it. */
const CREDENTIALS = `
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-credentials
stringData:
  postgres: generated
  {{- range $name, $user := .Values.users }}
  {{ quote $name }}: generated
  {{- end }}
`;

const EXTRAS: any[] = decodeYamlDocuments(fs.readFileSync(packageFile('deploy/cozystack-extras.yaml'), 'utf8'));
const EXTRA_RULES = EXTRAS.find(({ metadata }) => metadata.name === 'cozy-apiserver-tenant-admin').rules;

describe("kubectl cozy under helm-controller, with a tenant admin's rights", function () {
  this.timeout(300_000);
  let t: Tenant;
  let kubectl: ReturnType<typeof kubectlIn>;

  beforeEach(async () => {
    t = await fluxTenant('Postgres', 'postgreses', 'postgres-');
    await t.cluster.grant('alice', [...TENANT_ADMIN, ...EXTRA_RULES], t.namespace);
    kubectl = kubectlIn(t.cluster, t.namespace, { user: 'alice' });
  });

  before(async () => {
    const { publish } = await fluxPlatform();
    await publish('cozy-system', 'postgres', { ...chart('postgres'), 'postgres/templates/secret.yaml': CREDENTIALS });
  });

  /** Expects that exit code, and gives all that the command said. SHOW_OUTPUT prints it, for the guide. */
  async function says(code: number, command: string, ...args: string[]) {
    const { status, stdout, stderr } = await kubectl(command, ...args);
    if (process.env.SHOW_OUTPUT) console.log(`$ kubectl ${[command, ...args].join(' ')}\n${stderr}${stdout}`);
    expect(status, stdout + stderr).to.equal(code);
    return stderr + stdout;
  }

  it('tells why a bad edit has failed, and undoes it', async () => {
    const manifest = t.object('db', { replicas: 2, users: { shop: {} } });
    await t.cluster.as('alice').must('post', `${t.path}?fieldManager=kubectl-create`, manifest);
    await says(0, 'cozy status postgres/db --wait');
    await says(1, 'get helmreleases');

    await says(0, 'patch postgres db --type=merge -p', '{"spec":{"replicas":3,"users":{"monthly reports":{}}}}');
    await t.when('the failure', `${t.path}/db`, ({ status }) => status.observedGeneration === 2);
    await until('its Event', async () => (await kubectl('events --for postgres/db')).stdout.includes('Warning'));
    expect(await says(0, 'cozy status')).to.match(/^postgres\/db +False /m);
    expect(await says(0, 'cozy status postgres/db')).to.match(/^State: +Failed$.*Invalid value: "monthly reports"/ms);
    expect(await says(0, 'cozy history postgres/db')).to.match(
      /^2 .* alice +kubectl-patch +replicas, users.monthly reports$/m,
    );
    expect(await says(0, 'cozy history postgres/db --revision 2')).to.contain('- replicas: 2\n+ replicas: 3\n');

    expect(await says(0, 'cozy undo postgres/db --wait')).to.contain('postgres/db is Ready');
    const installed = await t.installed('db');
    expect([installed.replicas, Object.keys(installed.users)]).to.eql([2, ['shop']]);
  });

  it('retries a stalled install, in vain until the cause has gone', async () => {
    await t.api.must('post', t.secrets, { metadata: { name: 'postgres-a-credentials' }, immutable: true });
    // As a chart would write it: with Flux's own strategy, which gives up after one failure.
    await t.createRelease({}, { labels: { 'app.kubernetes.io/managed-by': 'Helm' } });
    expect(await says(1, 'cozy status postgres/a --wait')).to.match(/is Stalled: RetriesExceeded.*immutable/);
    await says(1, 'cozy retry postgres/a --wait');
    expect(await t.helmRevisions()).to.equal(2);

    await t.api.must('delete', `${t.secrets}/postgres-a-credentials`);
    await says(0, 'cozy retry postgres/a --wait');
    await t.api.must('get', `${t.secrets}/postgres-a-credentials`);
  });

  it('upgrades a Ready application only with --force, which brings back a deleted object', async () => {
    await t.create('a');
    await says(0, 'cozy retry postgres/a --wait');
    await t.api.must('delete', t.workload);
    await says(0, 'cozy retry postgres/a --wait');
    expect(await t.helmRevisions()).to.equal(1);
    await says(0, 'cozy retry postgres/a --force --wait');
    expect(await t.helmRevisions()).to.equal(2);
    await t.api.must('get', t.workload);
  });

  it('holds an edit back while an operator has suspended the application', async () => {
    const operator = kubectlIn(t.cluster, t.namespace);
    await t.create('a', { replicas: 1 });
    await t.whenReady();
    expect(await says(2, 'cozy suspend postgres/a')).to.contain('only an operator may');
    expect(await operator('cozy suspend postgres/a')).to.include({ status: 0 });
    await t.edit({ replicas: 3 });
    expect(await says(1, 'cozy status postgres/a --wait')).to.contain('is suspended');
    expect(await t.installed()).to.include({ replicas: 1 });
    expect(await operator('cozy resume postgres/a --wait')).to.include({ status: 0 });
    expect(await t.installed()).to.include({ replicas: 3 });
  });
});
