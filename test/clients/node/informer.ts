// Runs @kubernetes/client-node's informer. For each line on standard input, it prints its cache as one line of JSON:
// the resourceVersion of each name.
//
// Usage: informer.ts KUBECONFIG GROUP VERSION NAMESPACE PLURAL
import { createInterface } from 'node:readline';
import { CustomObjectsApi, KubeConfig, makeInformer } from '@kubernetes/client-node';

const [kubeconfig, group, version, namespace, plural] = process.argv.slice(2);
const config = new KubeConfig();
config.loadFromFile(kubeconfig);
const api = config.makeApiClient(CustomObjectsApi);

const informer = makeInformer(config, `/apis/${group}/${version}/namespaces/${namespace}/${plural}`, () =>
  api.listNamespacedCustomObject({ group, version, namespace, plural }),
);
// It stops at any error but a 410, and leaves the restart to its user.
informer.on('error', (error) => {
  console.error(String(error));
  setTimeout(() => informer.start(), 200);
});
await informer.start();

createInterface({ input: process.stdin })
  .on('line', () => {
    const versions = informer.list().map(({ metadata }) => [metadata?.name, metadata?.resourceVersion]);
    console.log(JSON.stringify(Object.fromEntries(versions)));
  })
  .on('close', () => process.exit());
