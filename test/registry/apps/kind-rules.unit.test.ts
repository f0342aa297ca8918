import { expect } from 'chai';
import { parseDefinition } from '../../../registry/apps/definitions/definition.js';
import { legacyPresets } from '../../../registry/apps/kinds/deprecations.js';
import { rulesForKind } from '../../../registry/apps/kinds/kind-rules.js';
import { tenantNamespace, tenantOfNamespace } from '../../../registry/apps/kinds/tenant.js';
import { validateApplicationName } from '../../../registry/apps/names.js';
import { definition } from '../../support/objects.js';
import { RELEASE_FLAGS } from './release-flags.js';

describe('names of applications', () => {
  const a = (length) => 'a'.repeat(length);
  const cases = [
    ['Redis', undefined, a(47), undefined],
    ['Redis', undefined, a(48), /no more than 47 characters, since "redis-"/],
    ['Redis', undefined, '1a', /DNS-1035/],
    ['Kubernetes', undefined, a(33), /no more than 32/],
    ['Kafka', undefined, a(45), /no more than 44/],
    ['Kubernetes', { maxLength: 40 }, a(40), undefined],
    ['Redis', { maxLength: 60 }, a(48), /no more than 47/],
    ['Redis', { maxLength: 5, description: 'hosts are short' }, a(6), /5 characters: hosts are short/],
    ['Redis', { minLength: 3 }, a(2), /at least 3/],
    ['Redis', { pattern: 'db' }, 'my-db-1', undefined],
    ['Redis', { pattern: '^db' }, 'my-db', /must match \^db/],
    ['Redis', { minLength: 48 }, a(4), /configuration error/],
    ['Redis', { enum: ['a'] }, 'a', /configuration error/],
    ['K'.repeat(52), undefined, 'a', /configuration error.*no room/],
    ['Tenant', undefined, 'a-b', /dashes separate/],
    ['Tenant', undefined, a(43), /would have 64 characters/],
    ['Tenant', undefined, a(42), undefined],
  ];
  for (const [kind, rule, name, problem] of cases) {
    it(`${problem ? 'refuses' : 'accepts'} ${kind} ${name} under ${JSON.stringify(rule)}`, () => {
      const parsed = parseDefinition(definition(kind, { type: 'object', 'x-cozystack-name': rule }), RELEASE_FLAGS);
      const errors = validateApplicationName(parsed, name, 'tenant-twenty-chars0');
      if (problem) expect(errors[0].message).to.match(problem);
      else expect(errors).to.deep.equal([]);
    });
  }
});

describe('the tree of tenants', () => {
  const cases = [
    ['root', 'tenant-root', 'tenant-root'],
    ['a', 'tenant-root', 'tenant-a'],
    ['b', 'tenant-a', 'tenant-a-b'],
  ];
  for (const [name, namespace, own] of cases) {
    it(`gives ${namespace}/${name} the namespace ${own}, and finds it from there`, () => {
      expect(tenantNamespace(name, namespace)).to.equal(own);
      expect(tenantOfNamespace(own)).to.deep.equal({ name, namespace });
    });
  }
});

describe('deprecation warnings', () => {
  const withUsers = (properties) => ({ properties: { users: { additionalProperties: { properties } } } });
  const [declared, dropped] = [withUsers({ password: {} }), withUsers({})];
  const warnings = (kind, schema, spec, previous?) =>
    rulesForKind(kind).warnings({ schema, spec, previous, release: 'db-a' });

  it('calls a field ignored only if the loaded schema has dropped it', () => {
    expect(warnings('Kubernetes', { properties: { nodeGroups: {} } }, { nodeGroups: {} })).to.deep.equal([]);
    expect(warnings('Kubernetes', {}, { nodeGroups: {} })).to.deep.equal([]);
    expect(warnings('Kubernetes', { properties: {} }, { nodeGroups: null }).join()).to.match(
      /^spec.nodeGroups is ignored.*KubernetesNodes/,
    );
    const spec = { users: { bad: 7, u: { password: null } } };
    expect(warnings('Postgres', declared, spec)).to.deep.equal([]);
    expect(warnings('Postgres', dropped, spec).join()).to.match(
      /^spec.users\["u"\].password is ignored.*db-a-credentials$/,
    );
  });

  it('warns of the reserved users, and not of their passwords', () => {
    expect(warnings('Postgres', declared, { users: { postgres: null } }).join()).to.include('will not render');
    expect(warnings('MariaDB', declared, { users: { root: { password: 'x' } } })).to.deep.equal([]);
    expect(warnings('MariaDB', dropped, { users: { root: { password: 'x' } } })).to.have.lengthOf(1);
  });

  it('warns of a clash of MariaDB names on the update that brings it', () => {
    const spec = {
      users: { a_b: {}, 'a-b': {} },
      databases: { a: { roles: { admin: ['b_c'] } }, a_b: { roles: { readonly: ['c'] } } },
    };
    const [user, grant] = warnings('MariaDB', declared, spec, {});
    expect(user).to.include('spec.users["a-b"] and spec.users["a_b"]');
    expect(grant).to.include('grant name "a-b-c"');
    expect([warnings('MariaDB', declared, spec), warnings('MariaDB', declared, spec, spec)]).to.deep.equal([[], []]);
  });

  it('finds legacy presets at any depth', () => {
    const spec = {
      resourcesPreset: 't1.nano',
      a: [{ resourcesPreset: 'medium' }],
      b: { resourcesPreset: 'constructor' },
    };
    expect(legacyPresets(spec)).to.deep.equal([{ path: 'spec.a[0].resourcesPreset', successor: 'c1.small' }]);
  });
});
