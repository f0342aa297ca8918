import { expect } from 'chai';
import { SERVICE } from '../../../controlplane/pki.js';
import { serverCases } from '../../client/server-certificates.js';
import { testStage, type Stage } from './stage.js';

const CASES = serverCases(`${SERVICE.name}.${SERVICE.namespace}.svc`);

describe("a webhook's certificate is judged as for a CRD", () => {
  let stage: Stage;
  const installed = new Map<string, { namespace: string; refusal?: RegExp }>();
  before(async () => {
    stage = await testStage();
    for (const [name, make] of Object.entries(CASES)) {
      const { pair, bundle, refusal } = await make();
      const namespace = await stage.cluster.namespace('trust');
      const clientConfig = { service: SERVICE, port: await stage.listen(pair), caBundle: btoa(bundle) };
      await stage.webhook(namespace, 'validating', () => ({}), { clientConfig });
      installed.set(name, { namespace, refusal });
    }
    await stage.settle();
  });
  after(() => stage.clear());

  for (const name of Object.keys(CASES)) {
    it(`given ${name}`, async () => {
      const { namespace, refusal } = installed.get(name)!;
      const reply = await stage.compare(namespace, ({ path, object }) => stage.admin.post(path, object('a')), true);
      expect(reply.code, reply.text).to.equal(refusal ? 500 : 201);
      if (refusal) expect(reply.body.message).to.match(refusal);
    });
  }
});
