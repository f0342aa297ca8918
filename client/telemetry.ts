import type { Logger, LoggerOptions } from 'pino';
import type { Registry } from 'prom-client';

/** Where a part of the server reports. Each part registers its own metrics, named `cozy_apiserver_*`. */
export interface Telemetry {
  log: Logger;
  metrics: Registry;
}

export const LOG_FORMAT: LoggerOptions = { base: undefined, formatters: { level: (level) => ({ level }) } };
