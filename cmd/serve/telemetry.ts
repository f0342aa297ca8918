import pino from 'pino';
import { collectDefaultMetrics, Registry } from 'prom-client';
import type { Telemetry } from '../../client/telemetry.js';

/** Lines are dropped beyond this backlog, so that a stalled log collector cannot stall or fill the server. */
const MAX_LOG_BACKLOG_BYTES = 16 * 1024 * 1024;

/** JSON lines on standard error, and a registry that starts with the metrics of the process. */
export function createTelemetry(level: pino.Level): Telemetry {
  const destination = pino.destination({ dest: process.stderr.fd, sync: false, maxLength: MAX_LOG_BACKLOG_BYTES });
  // A full disk is no reason to stop serving, and there is nowhere left to report it.
  destination.on('error', () => {});
  const log = pino(
    { level, base: undefined, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
    destination,
  );
  const metrics = new Registry();
  collectDefaultMetrics({ register: metrics, eventLoopMonitoringPrecision: 100 });
  return { log, metrics };
}
