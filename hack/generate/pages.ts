import type { ControlPlane } from '../../controlplane/control-plane.js';
import { commandsPage } from './commands-page.js';
import { flagsPage } from './flags-page.js';
import type { GeneratedFile } from './generated-file.js';
import { metricsPage } from './metrics-page.js';

/** The pages of the reference. That of the metrics starts a server beside the control plane. */
export function generatedPages(plane: ControlPlane): Promise<GeneratedFile[]> {
  return Promise.all([commandsPage(), flagsPage(), metricsPage(plane)]);
}
