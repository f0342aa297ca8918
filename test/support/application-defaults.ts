import { APPLICATION_DEFAULTS_KEY } from '../../registry/apps/platform-defaults/values.js';
import type { TestCluster } from './cluster.js';
import { APPS } from './objects.js';
import { until } from './until.js';

/** Writes application-defaults.yaml into the platform's Secret, as an operator would. */
export function patchApplicationDefaults(cluster: TestCluster, text: string) {
  const patch = JSON.stringify({ stringData: { [APPLICATION_DEFAULTS_KEY]: text } });
  return cluster.mustKubectl(['-n', 'cozy-system', 'patch', 'secret', 'cozystack-values', '--patch', patch]);
}

/** Has the aggregator use a server with `--application-defaults`. The result hands back to the shared server. */
export async function serveApplicationDefaults(cluster: TestCluster) {
  const [shared, own] = await Promise.all([
    cluster.server(),
    cluster.startServer({ args: ['--application-defaults'] }),
  ]);

  /** The aggregator follows an APIService a moment late, so this waits until a request of ours shows up there. */
  async function route(replica: typeof own) {
    const served = async () => {
      const { text } = await replica.admin.get('/metrics');
      return text.match(/^apiserver_request_total\{verb="GET",.*resource="tenants".*$/gm)?.join();
    };
    const before = await served();
    await replica.register();
    await until('the aggregator to change servers', async () => {
      await cluster.admin.get(`${APPS}/namespaces/default/tenants/none`);
      return (await served()) !== before;
    });
  }

  await route(own);
  return () => route(shared).then(() => own.stop());
}
