import { foreignRelease, identity } from '../registry/apps/fixture.js';
import type { TestCluster } from '../support/cluster.js';
import { releasesPath } from '../support/objects.js';

/** Stores the pools `deep`, `large` and `many`, which are too much to examine, and the ordinary `plain`. */
export async function storeExcessivePools(cluster: TestCluster, namespace: string) {
  const stored = {
    deep: `{"a":${'['.repeat(9000)}${']'.repeat(9000)}}`,
    large: JSON.stringify({ talos: { imageFactoryURL: 'x'.repeat(2 ** 20) } }),
    many: JSON.stringify({ roles: Array(100_000).fill(0) }),
    plain: '{"minReplicas":"one"}',
  };
  for (const [name, values] of Object.entries(stored)) {
    const release = foreignRelease(`kubernetes-nodes-${name}`, 'VALUES', {
      labels: identity('KubernetesNodes', name),
    });
    await cluster.admin.must('post', releasesPath(namespace), JSON.stringify(release).replace('"VALUES"', values));
  }
}
