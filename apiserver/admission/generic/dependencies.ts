import type { HostClient } from '../../../client/client.js';
import type { Telemetry } from '../../../client/telemetry.js';
import type { AdmissionMetrics } from './metrics.js';

/** What all the admission plugins share. `signal` stops their informers. */
export interface Dependencies {
  host: HostClient;
  telemetry: Telemetry;
  metrics: AdmissionMetrics;
  signal: AbortSignal;
}
