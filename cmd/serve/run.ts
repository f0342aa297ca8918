import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { setDefaultHighWaterMark } from 'node:stream';
import { setFlagsFromString } from 'node:v8';
import type { Logger } from 'pino';
import { toMilliseconds } from '../../apis/meta/duration.js';
import { ServingCertificate } from '../../apiserver/serving/certificate.js';
import { Listener } from '../../apiserver/serving/listener.js';
import { IN_POD, requireKubeconfigOrPod } from '../../client/in-cluster.js';
import type { ServeFlags } from './flags.js';
import { unknownVariables } from './parse-flags.js';
import type { ReplaceableParts } from './wiring.js';

/** Left alone, V8 lets garbage grow to three times the live heap before it collects. */
const HEAP_GROWTH = '--heap-growing-percent=30';

/**
 * After Node 20, V8 lets the young generation grow to 128 MiB. Keeping it small costs a write about 3% more CPU, and
 * saves 65 MiB when a large event goes to 1,000 watchers.
 */
const SMALL_YOUNG_GENERATION = '--semi-space-growth-factor=1';
/** Node 20's default. Later versions buffer four times as much, and do so for each watcher. */
const STREAM_BUFFER_BYTES = 16 * 1024;
/** Long enough for a Service's endpoints to drop a Pod that is terminating. */
const POD_SHUTDOWN_DELAY_MS = 5000;

/** Runs the server from its start to its end, and resolves to the exit code. */
export async function serve(flags: ServeFlags, version: string, replaced?: Partial<ReplaceableParts>): Promise<number> {
  // Checked before the port is bound or a certificate is written, since a newcomer's first try fails in this way.
  requireKubeconfigOrPod(flags.kubeconfig);
  setFlagsFromString(HEAP_GROWTH);
  if (Number.parseInt(process.versions.node) > 20) setFlagsFromString(SMALL_YOUNG_GENERATION);
  setDefaultHighWaterMark(false, STREAM_BUFFER_BYTES);
  const terminated = terminationSignal();
  const certificate =
    flags.tlsCertFile && flags.tlsPrivateKeyFile
      ? await ServingCertificate.fromFiles(flags.tlsCertFile, flags.tlsPrivateKeyFile)
      : await ServingCertificate.selfSigned(flags.certDir, flags.bindAddress);
  const listener = new Listener(certificate, {
    minVersion: flags.tlsMinVersion === 'VersionTLS13' ? 'TLSv1.3' : 'TLSv1.2',
    ciphers: flags.tlsCipherSuites?.join(':') || undefined,
    requestTimeoutMs: toMilliseconds(flags.requestTimeout),
  });
  await listener.listen(flags.bindAddress, flags.securePort);

  // The rest of the program is slow to load, so the port is bound first, and early requests wait.
  const [{ createTelemetry }, { wire }] = await Promise.all([import('./telemetry.js'), import('./wiring.js')]);
  const telemetry = createTelemetry(flags.logLevel);
  const { log } = telemetry;
  const crashed = uncaughtException(log);
  const lifetime = new AbortController();
  const { signal } = lifetime;
  setMaxListeners(0, signal);
  for (const variable of unknownVariables(process.env)) log.warn({ variable }, 'this variable names no flag');

  const server = await wire({ flags, version, listener, certificate, telemetry, signal }, replaced);
  certificate.keepCurrent(log, signal);
  listener.onError((error) => log.error({ err: error }, 'cannot accept a connection'));
  listener.serve(server.handler);
  log.info({ address: flags.bindAddress, port: flags.securePort, version, groups: flags.groups }, 'serving');

  const cause = await Promise.race([terminated, crashed, server.failed]);
  const failed = cause instanceof Error;
  if (failed) log.fatal(cause.message);
  const delayMs = failed ? 0 : shutdownDelayMs(flags);
  log.info({ signal: failed ? undefined : cause, delayMs }, 'shutting down');
  listener.windDown();
  await sleep(delayMs);
  server.endWatches();
  await listener.drain();
  lifetime.abort();
  log.info('stopped');
  return failed ? 1 : 0;
}

/** Resolves on the first SIGTERM or SIGINT. A second one ends the process at once. */
function terminationSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    let received = false;
    const onSignal = (signal: NodeJS.Signals): void => {
      if (received) process.exit(1);
      received = true;
      resolve(signal);
    };
    process.on('SIGTERM', onSignal).on('SIGINT', onSignal);
  });
}

/** A stray rejection is only logged. After a stray exception no state can be trusted, so the server drains and exits. */
function uncaughtException(log: Logger): Promise<Error> {
  const stackOf = (error: unknown): string | undefined => (error instanceof Error ? error.stack : String(error));
  process.on('unhandledRejection', (error) => log.error({ stack: stackOf(error) }, 'unhandled rejection'));
  return new Promise((resolve) => {
    process.on('uncaughtException', (error) => {
      log.error({ stack: stackOf(error) }, 'uncaught exception');
      resolve(new Error('cannot go on after an uncaught exception'));
    });
  });
}

function shutdownDelayMs({ shutdownDelayDuration }: ServeFlags): number {
  if (shutdownDelayDuration !== undefined) return toMilliseconds(shutdownDelayDuration);
  return IN_POD ? POD_SHUTDOWN_DELAY_MS : 0;
}
