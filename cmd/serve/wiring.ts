import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { toMilliseconds } from '../../apis/meta/duration.js';
import { messageOf } from '../../apis/meta/status.js';
import { Authenticator } from '../../apiserver/authentication/authenticator.js';
import { TokenReviewer } from '../../apiserver/authentication/tokens.js';
import { TrustStore } from '../../apiserver/authentication/trust-store.js';
import { DelegatedAuthorizer } from '../../apiserver/authorization/delegated.js';
import { Limits } from '../../apiserver/filters/limits.js';
import { createApp } from '../../apiserver/server.js';
import type { ServingCertificate } from '../../apiserver/serving/certificate.js';
import type { Listener } from '../../apiserver/serving/listener.js';
import { HostClient } from '../../client/client.js';
import { loadCredentials } from '../../client/credentials.js';
import { OPENAPI_NAMES } from '../../registry/groups.js';
import { packageVersion } from '../package-version.js';
import { startBackend } from './backend.js';
import { IN_POD, type ServeFlags } from './flags.js';
import { unknownVariables } from './parse-flags.js';
import { createTelemetry } from './telemetry.js';

/** Long enough for a Service's endpoints to drop a Pod that is terminating. */
const POD_SHUTDOWN_DELAY_MS = 5000;

interface BoundServer {
  flags: ServeFlags;
  listener: Listener;
  certificate: ServingCertificate;
  terminated: Promise<NodeJS.Signals>;
}

/** Wires the server up behind a port that is already bound, and runs it to its end. Resolves to the exit code. */
export async function runServer({ flags, listener, certificate, terminated }: BoundServer): Promise<number> {
  const telemetry = createTelemetry(flags.logLevel);
  const { log } = telemetry;
  const crashed = uncaughtException(log);
  const lifetime = new AbortController();
  const { signal } = lifetime;
  setMaxListeners(0, signal);
  for (const variable of unknownVariables(process.env)) log.warn({ variable }, 'this variable names no flag');

  const hosts = await connect(flags);
  const trust = await TrustStore.start(flags, hosts.authentication, telemetry, signal);
  const tokens = new TokenReviewer(hosts.authentication, toMilliseconds(flags.authenticationTokenWebhookCacheTtl));
  const authorizer = new DelegatedAuthorizer(hosts.authorization, {
    alwaysAllowPaths: flags.authorizationAlwaysAllowPaths,
    allowedTtlMs: toMilliseconds(flags.authorizationWebhookCacheAuthorizedTtl),
    deniedTtlMs: toMilliseconds(flags.authorizationWebhookCacheUnauthorizedTtl),
  });
  const limits = new Limits(flags, telemetry.metrics);
  const serving = { certificatePem: () => certificate.pair.cert };
  const backend = startBackend({ host: hosts.storage, options: flags, telemetry, authorizer, serving, signal });
  const version = packageVersion();

  certificate.keepCurrent(log, signal);
  listener.onError((error) => log.error({ err: error }, 'cannot accept a connection'));
  listener.serve(
    createApp({
      groups: backend.groups,
      openApiNames: OPENAPI_NAMES,
      hooks: backend.hooks ?? [],
      readiness: [trust.readiness, ...backend.readiness, { name: 'shutdown', ready: () => !listener.windingDown }],
      authenticator: new Authenticator(trust, tokens),
      authorizer,
      limits,
      listener,
      requestTimeoutMs: toMilliseconds(flags.requestTimeout),
      shutdownSendRetryAfter: flags.shutdownSendRetryAfter,
      version,
      telemetry,
    }),
  );
  log.info({ address: flags.bindAddress, port: flags.securePort, version, groups: flags.groups }, 'serving');

  const cause = await Promise.race([terminated, crashed, trust.denied]);
  const failed = cause instanceof Error;
  if (failed) log.fatal(messageOf(cause));
  const delayMs = failed ? 0 : shutdownDelayMs(flags);
  log.info({ signal: failed ? undefined : cause, delayMs }, 'shutting down');
  listener.windDown();
  await sleep(delayMs);
  limits.endWatches();
  await listener.drain();
  lifetime.abort();
  log.info('stopped');
  return failed ? 1 : 0;
}

function shutdownDelayMs({ shutdownDelayDuration }: ServeFlags): number {
  if (shutdownDelayDuration !== undefined) return toMilliseconds(shutdownDelayDuration);
  return IN_POD ? POD_SHUTDOWN_DELAY_MS : 0;
}

/** One client for each distinct kubeconfig. */
async function connect(flags: ServeFlags): Promise<Record<'storage' | 'authentication' | 'authorization', HostClient>> {
  const clients = new Map<string | undefined, HostClient>();
  const clientFor = async (kubeconfig: string | undefined): Promise<HostClient> => {
    const path = kubeconfig || (IN_POD ? undefined : flags.kubeconfig);
    const client = clients.get(path) ?? new HostClient(await loadCredentials(path));
    clients.set(path, client);
    return client;
  };
  return {
    storage: await clientFor(flags.kubeconfig),
    authentication: await clientFor(flags.authenticationKubeconfig),
    authorization: await clientFor(flags.authorizationKubeconfig),
  };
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
