import { expect } from 'chai';
import { permissionsFor, QUOTA_CLAIMS_PERMISSION, rbacRules } from '../../diagnostics/permissions.js';

/** Without the claims on quota, which the chart grants only when asked. */
const rulesFor = (...groups: string[]) =>
  rbacRules(
    permissionsFor({ groups: groups.map((name) => `${name}.cozystack.io`), criticalResources: false }).filter(
      (one) => one !== QUOTA_CLAIMS_PERMISSION,
    ),
  );
const on = (plural: string, rules: ReturnType<typeof rulesFor>) =>
  rules.filter(({ resources }) => resources.includes(plural));

describe('the table of permissions', () => {
  it('lets a server of applications read one Secret, and a server of sdn none', () => {
    expect(on('secrets', rulesFor('apps'))).to.deep.equal([
      { apiGroups: [''], resources: ['secrets'], resourceNames: ['cozystack-values'], verbs: ['get'] },
    ]);
    expect(on('secrets', rulesFor('sdn'))).to.be.empty;
  });

  it('leaves out a named rule that a wider one covers', () => {
    const rules = on('secrets', rulesFor('apps', 'core'));
    expect(rules).to.have.length(1);
    expect(rules[0]).not.to.have.property('resourceNames');
  });

  it('lists disks from the cluster only when another server has them', () => {
    expect(on('vmdisks', rulesFor('core'))).to.have.length(1);
    expect(on('vmdisks', rulesFor('apps', 'core'))).to.be.empty;
  });

  it('holds no wildcard', () => {
    const groups = ['apps', 'core', 'sdn'].map((name) => `${name}.cozystack.io`);
    expect(JSON.stringify(rbacRules(permissionsFor({ groups, criticalResources: true })))).not.to.contain('*');
  });
});
