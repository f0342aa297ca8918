import { expect } from 'chai';
import { Command } from 'commander';
import { declareFlags, readFlags, refuseGoFlags, unknownVariables } from '../../../cmd/serve/parse-flags.js';

const SECOND = 1_000_000_000n;

function parse(args: string[], env = {}) {
  const command = declareFlags(new Command().exitOverride().configureOutput({ writeErr: () => {} }));
  refuseGoFlags(args, env);
  return readFlags(command.parse(args, { from: 'user' }).opts(), env);
}

describe('flags', () => {
  it("default to the Go server's values", () => {
    expect(parse([])).to.deep.include({
      securePort: 443,
      groups: ['apps.cozystack.io', 'core.cozystack.io', 'sdn.cozystack.io'],
      helmreleaseInterval: 300n * SECOND,
      helmreleaseRetryInterval: 30n * SECOND,
      helmreleaseInstallTimeout: 600n * SECOND,
      helmreleaseUpgradeTimeout: 600n * SECOND,
      helmreleaseMaxHistory: 5,
      allowOwnerReferences: false,
    });
  });

  const accepted: [string[], object][] = [
    [['--allow-owner-references', '--secure-port', '8443'], { allowOwnerReferences: true, securePort: 8443 }],
    [['--allow-owner-references', '--allow-owner-references=false'], { allowOwnerReferences: false }],
    [['--critical-resources=false', '--critical-resources'], { criticalResources: true }],
    [['--critical-resources', '--critical-resources=1'], { criticalResources: true }],
    [['--groups=sdn,apps.cozystack.io', '--groups=apps'], { groups: ['apps.cozystack.io', 'sdn.cozystack.io'] }],
    [['--serve-sdn=false'], { groups: ['apps.cozystack.io', 'core.cozystack.io'] }],
    [['--serve-sdn=0', '--groups=apps,sdn'], { groups: ['apps.cozystack.io'] }],
    [['--serve-sdn=false', '--serve-sdn', '--groups=sdn'], { groups: ['sdn.cozystack.io'] }],
    [['--serve-sdn=true', '--groups=core'], { groups: ['core.cozystack.io'] }],
    [['--tenant-quota-reservation=false'], { securePort: 443 }],
    [['--spec-validation-exempt-groups='], { specValidationExemptGroups: [] }],
    [['--helmrelease-interval=1m', '--helmrelease-interval=1h30m'], { helmreleaseInterval: 5400n * SECOND }],
    [['--preflight-interval=0', '--helmrelease-max-history=0'], { preflightInterval: 0n, helmreleaseMaxHistory: 0 }],
    [['-v=4', '--v=2', '-v', '3', '--profiling=false', '--logtostderr'], { securePort: 443 }],
    [
      ['--tls-cipher-suites=TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256'],
      { tlsCipherSuites: ['ECDHE-RSA-AES128-GCM-SHA256', 'ECDHE-ECDSA-CHACHA20-POLY1305'] },
    ],
    [
      ['--tls-cipher-suites=TLS_AES_256_GCM_SHA384,TLS_RSA_WITH_AES_256_CBC_SHA'],
      { tlsCipherSuites: ['TLS_AES_256_GCM_SHA384', 'AES256-SHA'] },
    ],
  ];
  for (const [args, flags] of accepted) it(`read ${args.join(' ')}`, () => expect(parse(args)).to.deep.include(flags));

  for (const arg of [
    '--helmrelease-interval=1d',
    '--helmrelease-interval=0',
    '--helmrelease-retry-interval=-1s',
    '--helmrelease-install-timeout=10',
    '--helmrelease-upgrade-timeout=',
    '--helmrelease-max-history=-1',
    '--helmrelease-max-history=1.5',
    '--preflight-interval=1000h',
    '--secure-port=65536',
    '--bind-address=localhost',
    '--groups=apps,other',
    '--groups=',
    '--context=alone',
    '--serve-sdn=no',
    '--tenant-quota-reservation',
    '--tenant-quota-reservation=true',
    '--spec-validation=off',
    '--allow-owner-references=yes',
    '--tls-min-version=VersionTLS10',
    '--tls-cipher-suites=TLS_NONE',
    '--tls-cert-file=alone.crt',
    '--authorization-always-allow-paths=/a*b',
    '--audit-log-path=-',
    '--disable-admission-plugins=ValidatingAdmissionWebhook',
    '--no-such-flag',
  ]) {
    it(`refuse ${arg} by name`, () => expect(() => parse([arg])).to.throw(arg.split('=')[0]));
  }

  it('come from the environment, unless the command line gives them', () => {
    const env = {
      COZY_APISERVER_SPEC_VALIDATION: 'warn',
      COZY_APISERVER_ALLOW_OWNER_REFERENCES: 'true',
      COZY_APISERVER_GROUPS: 'core',
      COZY_APISERVER_SECURE_PORT: '',
      COZY_APISERVER_SPEC_VALIDATION_EXEMPT_GROUPS: '',
    };
    expect(parse(['--groups=apps'], env)).to.deep.include({
      specValidation: 'warn',
      allowOwnerReferences: true,
      groups: ['apps.cozystack.io'],
      securePort: 443,
      specValidationExemptGroups: [],
    });
  });

  it('leave sdn out by a variable too, but never the last group', () => {
    const env = { COZY_APISERVER_SERVE_SDN: 'false' };
    expect(parse([], env).groups).to.deep.equal(['apps.cozystack.io', 'core.cozystack.io']);
    expect(() => parse(['--groups=sdn'], env)).to.throw('leaves nothing to serve');
  });

  it('name the variable that is bad, refused or misspelt', () => {
    for (const variable of ['COZY_APISERVER_SECURE_PORT', 'COZY_APISERVER_AUDIT_POLICY_FILE']) {
      expect(() => parse([], { [variable]: 'x' })).to.throw(variable);
    }
    const names = ['PORT', 'PORT_443_TCP', 'SERVICE_HOST', 'SERVICE_PORT_HTTPS', 'SECURE_PORT', 'SPEC_VALIDATE'];
    const env = Object.fromEntries(names.map((name) => [`COZY_APISERVER_${name}`, 'x']));
    expect(unknownVariables(env)).to.deep.equal(['COZY_APISERVER_SPEC_VALIDATE']);
  });
});
