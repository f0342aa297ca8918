import type { ControlPlane } from '../../controlplane/control-plane.js';
import { MAIN, Replica } from '../../controlplane/replica.js';
import { readMetrics, serverCommand } from '../compatibility/routes.js';
import type { GeneratedFile } from './generated-file.js';
import { code, pageWith, prose, table } from './markdown.js';

/** Each part of the server declares its own metrics as it starts, so only a running server knows them all. */
export async function metricsPage(plane: ControlPlane): Promise<GeneratedFile> {
  const server = await Replica.spawn(plane, { command: serverCommand(MAIN) });
  const metrics = await server
    .whenReady()
    .then(() => readMetrics(server))
    .finally(() => server.stop());
  const rows = metrics
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map(({ name, type, labels, help }) => [code(name), type, labels.map(code).join(', '), prose(help)]);
  return pageWith('docs/reference/metrics.md', { metrics: table(['Metric', 'Type', 'Labels', 'Meaning'], rows) });
}
