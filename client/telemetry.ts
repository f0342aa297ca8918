import type { Logger } from 'pino';
import type { Registry } from 'prom-client';

/** Where a part of the server reports. Each part registers its own metrics, named `cozy_apiserver_*`. */
export interface Telemetry {
  log: Logger;
  metrics: Registry;
}
