import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'chai';
import { encodeYaml } from '../../../apis/codec/yaml-codec.js';
import { application, definition } from '../../support/objects.js';
import { list, PLATFORM, policy, workspace } from './workspace.js';

const HEAD = 'apiVersion: apps.cozystack.io/v1alpha1\nkind: Postgres\n';
const GOOD = `${HEAD}metadata:\n  name: orders\n`;
const MISSPELT = `${GOOD}spec:\n  sise: 1Gi\n`;
const FAULTY = `${MISSPELT}  replicas: two\n`;

describe('validate', () => {
  it('prints each finding with its place, what it has not judged, and a summary', async () => {
    const { run } = workspace({ 'app.yaml': `apiVersion: v1\nkind: ConfigMap\n---\n${FAULTY}` });
    const { status, stdout } = await run(['validate', 'app.yaml', ...PLATFORM]);
    expect(status).to.equal(1);
    const lines = stdout.trimEnd().split('\n');
    expect(lines[0]).to.equal(
      'app.yaml:9:3: warning: Postgres orders: unknown field "spec.sise" is kept; did you mean "size"?',
    );
    expect(lines[1]).to.match(/^app.yaml:10:3: error: Postgres orders: spec.replicas: Invalid value: "string"/);
    expect(stdout).to.match(/^Not judged: webhooks, quotas/m);
    expect(lines.at(-1)).to.equal(
      'Checked 1 application and 0 definitions, and passed over 1 other document: 1 error, 1 warning.',
    );
  });

  it('exits with 1 on a Warning only under --strict, and refuses the key as a strict server does', async () => {
    const { run, validate } = workspace({ 'app.yaml': MISSPELT });
    expect((await run(['validate', '-', ...PLATFORM], { input: MISSPELT })).status).to.equal(0);
    expect(await validate('app.yaml', ...PLATFORM, '--strict')).to.include({ status: 1, errors: 0, warnings: 1 });
    expect((await validate('app.yaml', ...PLATFORM, '--spec-validation=strict')).places).to.deep.equal([
      'app.yaml:6:3 error',
    ]);
  });

  it('gives files as people save them the verdict of a clean one, at the right lines', async () => {
    const utf16 = Buffer.from(`\ufeff${FAULTY}`, 'utf16le');
    const saved: Record<string, [content: string | Buffer, line: number, column: number]> = {
      'clean.yaml': [FAULTY, 7, 3],
      'bom.yaml': [`\ufeff${FAULTY}`, 7, 3],
      'crlf.yml': [FAULTY.replaceAll('\n', '\r\n'), 7, 3],
      'UPPER.YAML': [FAULTY.trimEnd(), 7, 3],
      'utf16le.yaml': [utf16, 7, 3],
      'utf16be.yaml': [Buffer.from(utf16).swap16(), 7, 3],
      'заказы 注文.yaml': [`# Заказы, 注文, طلبات 🐘\n\n${FAULTY.replace('1Gi', '1Gi # 大きさ')}`, 9, 3],
      'empty-documents.yaml': [`---\n# nothing\n---\n\n--- # here\n${FAULTY}...\n---\n`, 12, 3],
      'list.yaml': [encodeYaml(list([application('Postgres', 'orders', { replicas: 'two', sise: '1Gi' })])), 8, 5],
      'bom.json': [
        `\ufeff${JSON.stringify(application('Postgres', 'orders', { sise: '1Gi', replicas: 'two' }), null, '\t').replaceAll('\n', '\r\n')}`,
        9,
        3,
      ],
    };
    const files = Object.entries(saved).map(([name, [content]], i) => [`apps/${i}/${name}`, content] as const);
    const { findings } = await workspace(Object.fromEntries(files)).validate('apps', ...PLATFORM);
    const of = (name: string) => findings.filter(({ file }) => path.basename(file) === name);
    const messages = (name: string) => of(name).map(({ message }) => message);
    expect(messages('clean.yaml')).to.have.length(2);
    for (const [name, [, line, column]] of Object.entries(saved)) {
      expect(messages(name), name).to.have.members(messages('clean.yaml'));
      expect(
        of(name).find(({ severity }) => severity === 'error'),
        name,
      ).to.include({ line, column });
    }
  });

  it('walks folders, and passes over what is not for Cozystack', async () => {
    const { folder, validate } = workspace({
      'repo/a/b/app.yaml': GOOD,
      'repo/chart/templates/service.yaml': 'a: {{ .Values.a }}\n{{- end }}\n',
      'repo/kustomization.yaml': 'resources: [a]\n',
      'repo/empty.yaml': '',
      'repo/notes.txt': FAULTY,
      'repo/.git/app.yaml': FAULTY,
      'repo/node_modules/app.yaml': FAULTY,
    });
    fs.symlinkSync('..', path.join(folder, 'repo/a/loop'));
    const report = await validate('repo', 'repo/a/b/app.yaml', ...PLATFORM);
    expect(report).to.deep.include({ status: 0, applications: 1, passedOver: 1, findings: [] });
    expect(report.notJudged.join()).to.include('service.yaml');
  });

  it('lets nothing of ours pass unchecked', async () => {
    const { validate } = workspace({
      'a/array.json': [application('Postgres', 'a')],
      'b/group.yaml': GOOD.replace('apps.', 'app.'),
      'b/parent.yaml': GOOD.replace('apps.', ''),
      'b/unknown.yaml': GOOD.replace('apps.', 'app.').replace('Postgres', 'Other'),
      'c/kind.yaml': GOOD.replace('Postgres', 'postgres'),
      'd/latin1.yaml': Buffer.from(`${GOOD}# café\n`, 'latin1'),
      'e/namespace.yaml': `${GOOD}  namespace: Shop\n`,
      'f/no-version.yaml': GOOD.replace(/.*\n/, ''),
      'g/syntax.yaml': `${GOOD}spec:\n\treplicas: 1\n`,
      'h/top.yaml': `${GOOD}sepc: {}\n`,
      'i/twice.yaml': `${GOOD}spec: {}\nspec: {}\n---\n${GOOD}`,
      'j/version.yaml': GOOD.replace('v1alpha1', 'v1'),
      'k/list.yaml': `kind: List\nitems:\n${GOOD.replace(/^(?=.)/gm, '  ')}`,
      'l/stray.yaml': `oops\n---\n${GOOD}`,
      'm/directive.yaml': `%YAML 1.2\n---\n${GOOD}`,
      'n/dots.yaml': `kind: ConfigMap\n...\n# next\n${GOOD}`,
    });
    const { places, findings } = await validate('.', ...PLATFORM);
    expect(places).to.deep.equal([
      'a/array.json:2:3 error',
      'b/group.yaml:1:1 error',
      'b/parent.yaml:1:1 error',
      'b/unknown.yaml:1:1 warning',
      'c/kind.yaml:2:1 error',
      'd/latin1.yaml:1:1 error',
      'e/namespace.yaml:5:3 error',
      'f/no-version.yaml:1:1 error',
      'g/syntax.yaml:6:1 error',
      'h/top.yaml:5:1 error',
      'i/twice.yaml:6:1 warning',
      'i/twice.yaml:11:3 warning',
      'j/version.yaml:1:1 error',
      'k/list.yaml:2:1 error',
      'l/stray.yaml:1:1 error',
      'm/directive.yaml:1:1 warning',
      'n/dots.yaml:2:1 warning',
    ]);
    expect(findings[4].message).to.include('did you mean "Postgres"?');
    expect(findings[5].message).to.equal('the file is not valid UTF-8');
  });

  it('exits with 2, and says why, if it cannot run or finds nothing to check', async () => {
    const [wrong] = policy('p', { validation: [{ expression: 'false' }] });
    const { run, folder } = workspace({
      'app.yaml': GOOD,
      'other.yaml': 'apiVersion: v1\nkind: Pod\n',
      'policy.json': wrong!,
      'broken.yaml': 'a: [',
    });
    const cases: [string[], RegExp][] = [
      [['other.yaml', ...PLATFORM], /found no application/],
      [['missing.yaml', ...PLATFORM], /cannot read missing.yaml: no such file/],
      [['app.yaml'], /no kubeconfig.*--platform/],
      [['app.yaml', '--platform', 'other.yaml'], /no ApplicationDefinition in other.yaml/],
      [['app.yaml', '--platform', 'broken.yaml'], /broken.yaml:1:1: invalid YAML/],
      [['app.yaml', ...PLATFORM, '--platform', 'policy.json'], /policy.json:2:3: .*unknown field "spec.validation"/],
      [['-', '--platform', '-'], /standard input/],
      [['app.yaml', ...PLATFORM, '--unknown'], /unknown option/],
    ];
    for (const [args, why] of cases) {
      const { status, stderr } = await run(['validate', ...args]);
      expect([status, stderr], `${folder}: ${args.join(' ')}`).to.satisfy(
        ([code, text]) => code === 2 && why.test(text),
        stderr,
      );
    }
  });

  it("keeps users' text on one line, for a terminal and for GitHub", async () => {
    const key = '100%\n::error::x\u001b[2J';
    const { run } = workspace({ 'a,b:c.json': application('Postgres', 'a', { users: { [key]: 1 } }) });
    const github = await run(['validate', './a,b:c.json', ...PLATFORM, '-o', 'github']);
    expect(github.stdout.match(/^::error.*/gm)).to.have.length(1);
    expect(github.stdout).to.match(/^::error file=a%2Cb%3Ac.json,line=9,col=7::Postgres a: spec.users.100%25 /);
    expect((await run(['validate', '.', ...PLATFORM])).stdout).not.to.match(/[^\P{Cc}\n]|^::/mu);
  });

  it('judges an update against the previous file at the same place', async () => {
    const db = (spec: object, name = 'db') => encodeYaml(application('Postgres', name, spec));
    const { validate } = workspace({
      'old/prod/db.yaml': db({ storageClass: 'fast', replicas: 0 }),
      'old/test/db.yaml': db({ storageClass: 'slow' }),
      'old/test/broken.yaml': `${GOOD}spec: [`,
      'new/prod/db.yaml': db({ storageClass: 'fast', replicas: 0, size: '1Gi' }),
      'new/qa/db.yaml': db({ storageClass: 'other', replicas: 0 }),
      'new/test/db.yaml': db({ storageClass: 'fast' }),
      'new/test/added.yaml': db({ storageClass: 'fast', replicas: 0 }, 'added'),
    });
    const { places, findings, notJudged } = await validate('new', '--previous', 'old', ...PLATFORM);
    expect(places).to.deep.equal([
      'new/qa/db.yaml:6:3 error',
      'new/test/added.yaml:6:3 error',
      'new/test/db.yaml:6:3 error',
    ]);
    expect(findings[2].message).to.include('storageClass is immutable');
    expect(notJudged.join()).to.include('old/test/broken.yaml');
  });

  it('judges every manifest that fits a previous one equally well as its update', async () => {
    const db = (storageClass: string) => application('Postgres', 'db', { storageClass });
    const { validate } = workspace({ 'export.json': db('a'), 'new/dev/db.json': db('a'), 'new/prod/db.json': db('b') });
    expect((await validate('new', '--previous', 'export.json', ...PLATFORM)).places).to.deep.equal([
      'new/prod/db.json:8:5 error',
    ]);
  });

  it('passes the change that mends a definition', async () => {
    const shop = (kind: string, field: string, keyword: string) =>
      definition(
        'Shop',
        {
          type: 'object',
          properties: { tier: { type: 'string' } },
          'x-cozystack-name': { maxLength: 20, [keyword]: '^a' },
        },
        {
          'apps.cozystack.io/references': JSON.stringify([{ path: 'tier', kind }]),
          'apps.cozystack.io/selectable-fields': JSON.stringify([{ jsonPath: `.spec.${field}` }]),
        },
      );
    const { validate } = workspace({
      'old.json': shop('postgres', 'teir', 'patern'),
      'new.json': shop('Postgres', 'tier', 'pattern'),
    });
    expect((await validate('new.json', '--previous', 'old.json', ...PLATFORM)).findings).to.deep.equal([]);
  });

  it('points into the JSON of a definition, and judges applications by the definitions beside them', async () => {
    const shop = (count: object) =>
      encodeYaml(definition('Shop', JSON.stringify({ type: 'object', properties: { count } }, null, 2)));
    const { validate } = workspace({
      'old/shop.yaml': shop({ type: 'string' }),
      'new/shop.yaml': shop({ type: 'integer', default: '3' }),
      'new/app.yaml': encodeYaml(application('Shop', 'a', { count: 'x' })),
    });
    expect((await validate('new/shop.yaml')).places).to.deep.equal(['new/shop.yaml:15:13 error']);
    const { places } = await validate('new', '--previous', 'old', ...PLATFORM);
    expect(places).to.include.members(['new/app.yaml:6:3 error', 'new/shop.yaml:14:13 error']);
  });

  it('runs a policy only if all that it needs is at hand, and names the others', async () => {
    const denies = (expression = 'false') => ({ validations: [{ expression }] });
    const warns = { validationActions: ['Warn'] };
    const inNamespaces = (matchLabels: object) => ({
      ...warns,
      matchResources: { namespaceSelector: { matchLabels } },
    });
    const { validate } = workspace({
      'app.yaml': GOOD,
      'policies.json': list([
        ...policy('by-name', denies(), inNamespaces({ 'kubernetes.io/metadata.name': 'shop' })),
        ...policy('by-other-name', denies(), inNamespaces({ 'kubernetes.io/metadata.name': 'other' })),
        ...policy('by-label', denies(), inNamespaces({ tier: 'gold' })),
        ...policy(
          'by-param',
          { ...denies('params.data.open == "yes"'), paramKind: { apiVersion: 'v1', kind: 'ConfigMap' } },
          { ...warns, paramRef: { name: 'gate', namespace: 'shop', parameterNotFoundAction: 'Deny' } },
        ),
        ...policy('by-rights', denies('authorizer.path("/").check("get").allowed()')),
        ...policy('by-user', denies('"admins" in request.userInfo.groups'), warns),
        policy('unbound', denies())[0]!,
      ]),
      'more.json': list([
        { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop', labels: { tier: 'gold' } } },
        { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'gate' }, data: { open: 'no' } },
      ]),
    });
    const outcome = async (...args: string[]) => {
      const { findings, notJudged } = await validate(
        'app.yaml',
        '-n',
        'shop',
        ...PLATFORM,
        '--platform',
        'policies.json',
        ...args,
      );
      const names = (texts: string[]) => texts.flatMap((text) => /[Pp]olicy '?([\w-]+)/.exec(text)?.[1] ?? []).sort();
      return { failed: names(findings.map(({ message }) => message)), open: names(notJudged) };
    };
    expect(await outcome()).to.deep.equal({
      failed: ['by-name', 'by-user'],
      open: ['by-label', 'by-param', 'by-rights', 'by-user', 'unbound'],
    });
    expect(await outcome('--platform', 'more.json', '--as', 'ann', '--as-group', 'admins')).to.deep.equal({
      failed: ['by-label', 'by-name', 'by-param'],
      open: ['by-rights', 'unbound'],
    });
  });

  it('does not blame a manifest for a required field that the missing values might fill', async () => {
    const schema = { type: 'object', required: ['image'], properties: { image: { type: 'string' } } };
    const rules = JSON.stringify([{ path: 'image', from: '_cluster.image' }]);
    const { validate, run } = workspace({
      'vm.json': definition('Vm', schema, { 'apps.cozystack.io/create-defaults': rules }),
      'values.json': {
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { name: 'cozystack-values' },
        stringData: { 'values.yaml': '_cluster: {}' },
      },
      'app.json': application('Vm', 'a', {}),
      'disk.json': definition(
        'Vm',
        { type: 'object', required: ['disk'], properties: { disk: { ...schema, required: ['image', 'size'] } } },
        { 'apps.cozystack.io/create-defaults': rules.replace('image', 'disk.image') },
      ),
    });
    const unknown = await validate('app.json', '--platform', 'vm.json');
    expect(unknown.status).to.equal(0);
    expect((await validate('app.json', '--platform', 'disk.json')).status).to.equal(1);
    expect(unknown.notJudged.join()).to.include('platform defaults, since --platform holds no Secret');
    expect(await run(['render', 'app.json', '--platform', 'vm.json'])).to.include({ status: 2, stdout: '' });
    expect((await validate('app.json', '--platform', 'vm.json', '--platform', 'values.json')).status).to.equal(1);
  });
});
