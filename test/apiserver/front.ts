import { once } from 'node:events';
import tls from 'node:tls';
import { delegatedAuthenticator } from '../../apiserver/authentication/authenticator.js';
import { tokenReviewer } from '../../apiserver/authentication/tokens.js';
import { TrustStore } from '../../apiserver/authentication/trust-store.js';
import { delegatedAuthorizer } from '../../apiserver/authorization/delegated.js';
import { Limits } from '../../apiserver/filters/limits.js';
import { createApp } from '../../apiserver/server.js';
import { ServingCertificate } from '../../apiserver/serving/certificate.js';
import { Listener } from '../../apiserver/serving/listener.js';
import { readFlags } from '../../cmd/serve/parse-flags.js';
import { freePort, LOOPBACK } from '../../controlplane/ports.js';
import { OPENAPI_NAMES } from '../../registry/groups.js';
import { afterRun } from '../support/cleanup.js';
import { testCluster } from '../support/cluster.js';
import { testTelemetry } from '../support/telemetry.js';
import { until } from '../support/until.js';

export const GROUP = 'front.example.com';
export const PROBES = `/apis/${GROUP}/v1/namespaces/default/probes`;

/** One resource whose every verb runs `route.work`, so that a test sees and decides what lies behind the filters. */
function probeGroup(route: { work: (context: any) => unknown }) {
  const answer = async (context: any) => {
    await route.work(context);
    return { metadata: { resourceVersion: '1' }, items: [] };
  };
  const watch = async (context: any) => {
    await route.work(context);
    return (async function* () {
      yield [{ type: 'BOOKMARK', resourceVersion: '1' }];
      if (!context.signal.aborted) await once(context.signal, 'abort');
    })();
  };
  const type = { group: GROUP, version: 'v1', kind: 'Probe', plural: 'probes', singular: 'probe', namespaced: true };
  const resource: any = {
    info: { ...type, verbs: ['list', 'watch', 'deletecollection'], columns: [], schema: {} },
    reader: { list: answer, watch },
    writer: { deleteCollection: answer },
  };
  const find = async (plural: string) => (plural === 'probes' ? resource : undefined);
  return { name: GROUP, version: 'v1', resources: async () => [resource], find };
}

/**
 * The real port and filters in this process, against the real control plane through a fault proxy.
 * `given` holds flags by their keys. With `loaded: false`, requests wait until `load()`.
 */
export async function startFront(given: Record<string, string> = {}, { hooks = [] as any[], loaded = true } = {}) {
  const flags = readFlags(Object.fromEntries(Object.entries(given).map(([key, text]) => [key, [text]])), {});
  const ms = (nanoseconds: bigint) => Number(nanoseconds) / 1e6;
  const cluster = await testCluster();
  const plane = cluster.controlPlane;
  const proxy = await cluster.faultProxy();
  const host = cluster.hostClient({ via: proxy });
  const telemetry = testTelemetry();
  const lifetime = new AbortController();
  const port = await freePort();
  const requestTimeoutMs = ms(flags.requestTimeout);
  const certificate = await ServingCertificate.fromFiles(plane.pki.serving.certFile, plane.pki.serving.keyFile);
  const listener = new Listener(certificate, { requestTimeoutMs });
  await listener.listen(LOOPBACK, port);
  const trust = await TrustStore.start(flags, host, telemetry, lifetime.signal);
  await until('the trusted CAs to load', () => trust.readiness.ready());
  const limits = new Limits(flags, telemetry.metrics);
  const route = { work: (() => {}) as (context: any) => unknown };
  const app = createApp({
    openApiNames: OPENAPI_NAMES,
    groups: [probeGroup(route)],
    hooks,
    readiness: [trust.readiness],
    authenticator: delegatedAuthenticator(trust, tokenReviewer(host, ms(flags.authenticationTokenWebhookCacheTtl))),
    authorizer: delegatedAuthorizer(host, {
      alwaysAllowPaths: flags.authorizationAlwaysAllowPaths,
      allowedTtlMs: ms(flags.authorizationWebhookCacheAuthorizedTtl),
      deniedTtlMs: ms(flags.authorizationWebhookCacheUnauthorizedTtl),
    }),
    limits,
    listener,
    requestTimeoutMs,
    shutdownSendRetryAfter: flags.shutdownSendRetryAfter,
    version: '1.2.3',
    telemetry,
  });
  const load = () => listener.serve(app);
  if (loaded) load();
  afterRun(() => lifetime.abort());

  const client = (credential?: any) => plane.client(credential, port);
  const as = (user: string, groups: string[] = []) =>
    client(plane.pki.frontProxy).with({ 'x-remote-user': user, 'x-remote-group': groups });

  return {
    ...{ cluster, plane, proxy, telemetry, port, listener, limits, route, load, client, as },
    admin: as('admin', ['system:masters']),
    /** The log line of the request that got this reply. */
    lineOf: ({ headers }: any) =>
      until('the log line', () => telemetry.logs.find(({ auditID }) => auditID === headers['audit-id'])),
    /** A connection of the front proxy, for what an HTTP client would not send. */
    async connect() {
      const socket = tls.connect({ host: LOOPBACK, port, ca: plane.pki.ca.cert, ...plane.pki.frontProxy });
      await once(socket, 'secureConnect');
      const connection = { socket, received: '' };
      socket.on('data', (chunk) => (connection.received += chunk)).on('error', () => {});
      return connection;
    },
  };
}

export type Front = Awaited<ReturnType<typeof startFront>>;
