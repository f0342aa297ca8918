import pino from 'pino';
import { collectDefaultMetrics, Histogram, Registry } from 'prom-client';
import { LOG_FORMAT, type Telemetry } from '../../client/telemetry.js';

/** Lines are dropped beyond this backlog, so that a stalled log collector cannot stall or fill the server. */
const MAX_LOG_BACKLOG_BYTES = 16 * 1024 * 1024;

const DELAY_SAMPLE_MS = 100;

/** JSON lines on standard error, and a registry that starts with the metrics of the process. */
export function createTelemetry(level: pino.Level): Telemetry {
  const destination = pino.destination({ dest: process.stderr.fd, sync: false, maxLength: MAX_LOG_BACKLOG_BYTES });
  // A full disk is no reason to stop serving, and there is nowhere left to report it.
  destination.on('error', () => {});
  const log = pino({ ...LOG_FORMAT, level, timestamp: pino.stdTimeFunctions.isoTime }, destination);
  const metrics = new Registry();
  collectDefaultMetrics({ register: metrics, eventLoopMonitoringPrecision: 100 });
  measureEventLoop(metrics);
  return { log, metrics };
}

/** Node's own figures start again at each scrape, so two scrapers would each miss half of the long delays. */
function measureEventLoop(metrics: Registry): void {
  const delays = new Histogram({
    name: 'cozy_apiserver_event_loop_delay_seconds',
    help: 'How long the event loop kept a timer waiting, and so every request too. It is sampled every 100 ms.',
    buckets: [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10],
    registers: [metrics],
  });
  let last = performance.now();
  setInterval(() => {
    const now = performance.now();
    delays.observe(Math.max(0, now - last - DELAY_SAMPLE_MS) / 1000);
    last = now;
  }, DELAY_SAMPLE_MS).unref();
}
