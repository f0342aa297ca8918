import fs from 'node:fs';
import { expect } from 'chai';
import { decodeYaml } from '../../apis/codec/yaml-codec.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { permissionsFor, QUOTA_CLAIMS_PERMISSION } from '../../diagnostics/permissions.js';
import { COZYSTACK_1_7_ACCOUNT, COZYSTACK_ACCOUNT } from '../../hack/generate/cozystack-account.js';
import { generatedFiles } from '../../hack/generate/files.js';
import { chartRules, notGrantedBy } from '../../hack/generate/rules.js';
import { OWN_GROUPS } from '../../registry/groups.js';

const read = (file: string) => fs.readFileSync(packageFile(file), 'utf8');

function grantsOf(features: string[]) {
  const table = chartRules();
  return features
    .flatMap((feature) => Object.entries(table[feature]))
    .flatMap(([scope, rules]) => rules.map((rule) => ({ ...rule, namespace: scope === 'cluster' ? undefined : scope })))
    .flatMap(({ apiGroups: [group], resources, resourceNames, verbs, namespace }) =>
      resources.map((plural) => ({ resource: { group, plural }, name: resourceNames?.[0], verbs, namespace })),
    );
}

describe('the generated files of deploy/', () => {
  it('are current', async () => {
    for (const { path, text } of await generatedFiles()) {
      expect(fs.readFileSync(path, 'utf8'), `${path} is stale: run "npm run generate"`).to.equal(text);
    }
  });

  it('grant every permission, whichever switches of the chart are on', () => {
    const switches = ['apps', 'core', 'sdn', 'criticalResources'];
    for (let bits = 0; bits < 2 ** switches.length; bits++) {
      const on = switches.filter((_, index) => bits & (1 << index));
      const groups = OWN_GROUPS.filter((group) => on.includes(group.split('.')[0]));
      const needed = permissionsFor({ groups, criticalResources: on.includes('criticalResources') });
      expect(notGrantedBy(grantsOf(['always', 'quotaClaims', ...on]), needed), on.join()).to.be.empty;
      const optIn = on.includes('apps') && !on.includes('core') ? [QUOTA_CLAIMS_PERMISSION] : [];
      expect(notGrantedBy(grantsOf(['always', ...on]), needed), on.join()).to.eql(optIn);
    }
  });

  it('grant nothing by a wildcard', () => {
    // A FlowSchema grants nothing, and has to match every call.
    const extras = read('deploy/cozystack-extras.yaml').split('\n---\n');
    const grants = extras.filter((document) => !/^kind: FlowSchema$/m.test(document));
    expect(grants).to.have.length(extras.length - 1);
    expect(read('deploy/chart/files/permissions.yaml') + grants.join()).not.to.match(/- ['"]\*/);
  });

  it("leave only optional permissions to the extras, under Cozystack's own account", () => {
    const lacking = notGrantedBy(COZYSTACK_ACCOUNT, permissionsFor({ groups: OWN_GROUPS, criticalResources: false }));
    expect(lacking.map(({ resource }) => resource.plural)).to.include.members(['events', 'apiservices']);
    expect(lacking.filter(({ optional }) => !optional)).to.be.empty;
  });

  it('leave the rights for the features of Cozystack 1.7 to its own account', () => {
    const all = permissionsFor({ groups: OWN_GROUPS, criticalResources: false });
    const newer = all.filter(({ since }) => since);
    expect(notGrantedBy(COZYSTACK_ACCOUNT, newer)).to.have.length(newer.length);
    expect(notGrantedBy(COZYSTACK_1_7_ACCOUNT, newer)).to.be.empty;
    expect(read('deploy/cozystack-extras.yaml')).not.to.match(
      /- (configmaps|ocirepositories|packages|packagesources)$/m,
    );
  });

  it("belong to a chart of the package's version", () => {
    const { version } = JSON.parse(read('package.json'));
    expect(decodeYaml(read('deploy/chart/Chart.yaml')).value).to.include({ version, appVersion: version });
  });
});
