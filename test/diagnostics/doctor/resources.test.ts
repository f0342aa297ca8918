import { expect } from 'chai';
import { HostUnreachable } from '../../../client/errors.js';
import { readFlags } from '../../../cmd/serve/parse-flags.js';
import { readDefinitions } from '../../../diagnostics/cluster-reads.js';
import { checkResources } from '../../../diagnostics/doctor/checks/resources.js';
import { testCluster, type TestCluster } from '../../support/cluster.js';
import type { FaultProxy } from '../../support/fault-proxy.js';
import { APPS } from '../../support/objects.js';

const CORE = '/apis/core.cozystack.io/v1alpha1';
const SDN = '/apis/sdn.cozystack.io/v1alpha1';

describe("doctor's comparison with the running server", () => {
  let cluster: TestCluster;
  let proxy: FaultProxy;

  async function check(changes: object = {}) {
    const [operator, features] = [cluster.hostClient({ via: proxy }), readFlags({}, {})];
    const resolved = await readDefinitions(operator, features);
    return checkResources({ operator, features, resolved, definitions: resolved.served, ...changes } as any);
  }

  /** Stands in for the discovery of another server. */
  function offer(path: string, verbsByName: Record<string, string[]>) {
    const resources = Object.entries(verbsByName).map(([name, verbs]) => ({ name, kind: 'Kind', verbs }));
    proxy.inject(path, { code: 200, body: { resources } });
  }

  beforeEach(async () => {
    cluster = await testCluster();
    await cluster.server();
    proxy = await cluster.faultProxy();
  });

  it('knows every resource that our own server offers', async () => {
    const results = await check();
    expect(results.filter(({ status }) => status !== 'ok')).to.deep.equal([]);
    expect(results[0].message).to.contain('offers each');
  });

  it('warns of each resource, verb and subresource that we lack', async () => {
    offer(APPS, { postgreses: ['get'], 'postgreses/defaults': ['get'], 'postgreses/logs': ['get'], gones: ['get'] });
    offer(CORE, { options: ['get', 'create', 'delete'], tenantsecrets: ['get'], credentials: ['get'] });
    offer(SDN, { securitygroups: ['get'], options: ['get'] });
    const results = await check();
    expect(
      results.map(({ subject, message }) => `${subject}: ${/offers (.*), which/.exec(message)?.[1]}`),
    ).to.deep.equal([
      'postgreses.apps.cozystack.io: the subresource logs',
      'gones.apps.cozystack.io: this resource',
      'options.core.cozystack.io: the verb create, the verb delete',
      'credentials.core.cozystack.io: this resource',
      'options.sdn.cozystack.io: this resource',
    ]);
    for (const result of results) expect(result).to.include({ status: 'warning', cause: 'absent' });
  });

  it('compares what it can, if a group or the definitions cannot be read', async () => {
    proxy.inject(CORE, { code: 503 });
    offer(SDN, { routers: ['get'] });
    const results = await check({ definitions: [], resolved: new HostUnreachable('GET', 'no answer', true) });
    expect(results.map(({ subject, cause }) => `${subject} ${cause}`)).to.deep.equal([
      'discovery of core.cozystack.io/v1alpha1 unknown',
      'routers.sdn.cozystack.io absent',
    ]);
  });
});
