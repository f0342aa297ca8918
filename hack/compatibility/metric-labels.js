// Loaded into a server with --import. A scrape shows no labels for a metric that has no series yet, so this appends a
// comment with each metric's declared labels. It changes the copy of prom-client that the server itself loads.
import { createRequire } from 'node:module';
import process from 'node:process';
import { isMainThread } from 'node:worker_threads';

if (isMainThread) {
  const { prototype } = createRequire(process.argv[1])('prom-client').Registry;
  const { metrics } = prototype;
  prototype.metrics = async function () {
    const lines = this.getMetricsAsArray().map(({ name, labelNames }) => `# LABELS ${name} ${labelNames.join()}\n`);
    return (await metrics.call(this)) + lines.join('');
  };
}
