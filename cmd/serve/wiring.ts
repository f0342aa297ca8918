import { applicationPartitions, APPS_GROUP } from '../../apis/apps/release.js';
import { limitExpressionTime } from '../../apis/cel/runtime/turns.js';
import { CORE_GROUP, CORE_VERSION } from '../../apis/core/types.js';
import { HELM_RELEASES, type HelmRelease } from '../../apis/helm/types.js';
import { toMilliseconds } from '../../apis/meta/duration.js';
import { SDN_GROUP, SDN_VERSION } from '../../apis/sdn/types.js';
import { delegatedAuthenticator } from '../../apiserver/authentication/authenticator.js';
import { tokenReviewer } from '../../apiserver/authentication/tokens.js';
import { TrustStore } from '../../apiserver/authentication/trust-store.js';
import { delegatedAuthorizer } from '../../apiserver/authorization/delegated.js';
import { Limits } from '../../apiserver/filters/limits.js';
import { createApp } from '../../apiserver/server.js';
import type { ServingCertificate } from '../../apiserver/serving/certificate.js';
import type { Handler, Listener } from '../../apiserver/serving/listener.js';
import { Budget } from '../../client/budget.js';
import { HostClient } from '../../client/client.js';
import { loadCredentials } from '../../client/credentials.js';
import { IN_POD } from '../../client/in-cluster.js';
import { HostResource } from '../../client/resource.js';
import type { Telemetry } from '../../client/telemetry.js';
import { ApiServiceRefresher } from '../../controllers/api-service-refresher.js';
import { startApplicationEvents } from '../../controllers/application-events/controller.js';
import { startCriticalResources } from '../../controllers/critical-resources/start.js';
import { ProblemReporter } from '../../controllers/definition-problems.js';
import { EventSink } from '../../controllers/events.js';
import { startWorkloadStatus } from '../../controllers/workload-status/controller.js';
import { PlatformChecker } from '../../diagnostics/definitions/check.js';
import { startPreflight } from '../../diagnostics/doctor/preflight.js';
import { DefinitionCatalog } from '../../registry/apps/definitions/catalog.js';
import { ApplicationGroup } from '../../registry/apps/group.js';
import { HISTORY_RECORD } from '../../registry/apps/history/record.js';
import { readPlatformValues } from '../../registry/apps/platform-defaults/values.js';
import { startMarkedResource } from '../../registry/backing/marked-resource.js';
import { consoleListPolicy } from '../../registry/console/list-versions.js';
import { optionsResource } from '../../registry/core/options/reader.js';
import { tapsResource } from '../../registry/core/taps/resource.js';
import { modulePartitions, tenantModules } from '../../registry/core/tenant-modules.js';
import { tenantNamespaces } from '../../registry/core/tenant-namespaces/reader.js';
import { TenantTracker } from '../../registry/core/tenant-namespaces/tracker.js';
import { TENANT_SECRETS } from '../../registry/core/tenant-secrets/strategy.js';
import { NamespaceUsage } from '../../registry/generic/cacher/namespace-usage.js';
import { WatchCache } from '../../registry/generic/cacher/watch-cache.js';
import { fixedGroup } from '../../registry/generic/fixed-group.js';
import type { ApiGroup } from '../../registry/generic/resource.js';
import { OPENAPI_NAMES } from '../../registry/groups.js';
import { SECURITY_GROUPS } from '../../registry/sdn/strategy.js';
import type { ServeFlags } from './flags.js';
import { WorkerPool } from './workers/pool.js';
import { applicationParts, startWriteChecks } from './workers/write-parts.js';

/** What exists before the server is wired. `signal` aborts when the process is about to end. */
interface Process {
  flags: ServeFlags;
  version: string;
  listener: Listener;
  certificate: ServingCertificate;
  telemetry: Telemetry;
  signal: AbortSignal;
}

interface Server {
  handler: Handler;
  /** Resolves if the server finds that it cannot work at all. */
  failed: Promise<Error>;
  endWatches(): void;
}

/** Watches that resume from before a cache's history read from the host until they catch up. More than this wait. */
const MAX_HOST_WATCHES = 128;

/** A write with a CEL expression that takes longer moves to a worker thread. */
const MAX_EXPRESSION_MS = 30;

const REAL_PARTS = { HostClient, WatchCache, readPlatformValues };

/** The fault suite hands in a faulty one of these, to show that its checker notices. */
export type ReplaceableParts = typeof REAL_PARTS;

/** Builds and starts every part of the server, from the host upwards. Caches go on loading in the background. */
export async function wire(
  { flags, version, listener, certificate, telemetry, signal }: Process,
  replaced?: Partial<ReplaceableParts>,
): Promise<Server> {
  const parts = { ...REAL_PARTS, ...replaced };
  const { log, metrics } = telemetry;
  const serves = (group: string): boolean => flags.groups.includes(group);

  // The host cluster.
  const hosts = await connect(flags, parts.HostClient);
  const host = hosts.storage;
  const events = new EventSink(host, log);

  // Authentication and authorization.
  const trust = await TrustStore.start(flags, hosts.authentication, telemetry, signal);
  const tokens = tokenReviewer(hosts.authentication, toMilliseconds(flags.authenticationTokenWebhookCacheTtl));
  const authorizer = delegatedAuthorizer(hosts.authorization, {
    alwaysAllowPaths: flags.authorizationAlwaysAllowPaths,
    allowedTtlMs: toMilliseconds(flags.authorizationWebhookCacheAuthorizedTtl),
    deniedTtlMs: toMilliseconds(flags.authorizationWebhookCacheUnauthorizedTtl),
  });

  // What the API groups share: the definitions, the cache of HelmReleases, admission and the worker threads.
  const problems = new ProblemReporter(telemetry, events.record, new PlatformChecker());
  const catalog = new DefinitionCatalog(host, flags, telemetry, problems.update);
  const refresher = serves(APPS_GROUP) ? new ApiServiceRefresher(host, log) : undefined;
  const moveRevision = async (): Promise<void> => refresher?.refreshNow();
  const releases = new HostResource<HelmRelease>(host, HELM_RELEASES);
  const limits = new Limits(flags, metrics);
  const usage = new NamespaceUsage(flags.maxNamespaceBytes, telemetry);
  const hostWatches = new Budget({ name: 'host_watches', what: 'watches', limit: MAX_HOST_WATCHES }, metrics);
  const cacheOptions = { consistentLists: flags.consistentLists, usage, hostWatches, slowClients: limits.slowClients };
  const cache = new parts.WatchCache(releases, telemetry, {
    ...cacheOptions,
    historyKey: HISTORY_RECORD,
    partitionsOf: (release) => [...applicationPartitions(release), ...modulePartitions(release)],
    newListPolicy: () => consoleListPolicy(moveRevision),
  });
  const storeOptions = { ...startWriteChecks({ host, catalog, authorizer, telemetry, signal }, flags), usage };
  limitExpressionTime(MAX_EXPRESSION_MS);
  const workers = new WorkerPool({ flags, credentials: host.credentials, authorizer, usage, telemetry });
  const shared = { host, catalog, cache, cacheOptions, storeOptions, workers, telemetry, signal };

  // The API groups. To serve another resource, add it to the list of its group, and to workers/resources.ts.
  const groups: ApiGroup[] = [];
  let apps: ApiGroup | undefined;
  if (serves(APPS_GROUP)) {
    apps = new ApplicationGroup({ ...shared, ...applicationParts(host, flags, telemetry, parts.readPlatformValues) });
    groups.push(apps);
  }
  if (serves(CORE_GROUP)) {
    const tenants = new TenantTracker(host, telemetry, signal);
    tenants.start();
    groups.push(
      fixedGroup(CORE_GROUP, CORE_VERSION, [
        optionsResource({ host, catalog, apps }),
        tapsResource(shared),
        tenantModules(cache, workers),
        tenantNamespaces(tenants, authorizer, flags),
        startMarkedResource(TENANT_SECRETS, shared),
      ]),
    );
  }
  if (serves(SDN_GROUP))
    groups.push(fixedGroup(SDN_GROUP, SDN_VERSION, [startMarkedResource(SECURITY_GROUPS, shared)]));

  // The controllers.
  if (apps) {
    startWorkloadStatus({ ...shared, releases });
    startApplicationEvents({ ...shared, events });
  }
  catalog.onChange(() => refresher?.refreshSoon());
  const serving = { certificatePem: () => certificate.pair.cert };
  const hooks = flags.criticalResources
    ? [startCriticalResources({ ...shared, ownGroups: flags.groups, serving })]
    : [];

  // Everything has subscribed, so the loading can start. registry/console/ says why etcd's revision is moved first.
  catalog.start(signal);
  void moveRevision().then(() => cache.start(signal));
  startPreflight({ ...shared, options: flags, events: events.record, apps });

  // HTTP. The caches of the core and sdn groups do not count towards readiness.
  const handler = createApp({
    groups,
    hooks,
    readiness: [
      trust.readiness,
      { name: 'definitions', ready: () => catalog.ready },
      { name: 'informer-sync', ready: () => cache.loaded && cache.state !== 'absent' },
      storeOptions.admission.readiness,
      { name: 'shutdown', ready: () => !listener.windingDown },
    ],
    authenticator: delegatedAuthenticator(trust, tokens),
    authorizer,
    limits,
    listener,
    requestTimeoutMs: toMilliseconds(flags.requestTimeout),
    shutdownSendRetryAfter: flags.shutdownSendRetryAfter,
    openApiNames: OPENAPI_NAMES,
    version,
    telemetry,
  });
  return { handler, failed: trust.denied, endWatches: () => limits.watches.endAll() };
}

/** One client for each distinct kubeconfig. */
async function connect(
  flags: ServeFlags,
  Client: typeof HostClient,
): Promise<Record<'storage' | 'authentication' | 'authorization', HostClient>> {
  const clients = new Map<string | undefined, HostClient>();
  const clientFor = async (kubeconfig: string | undefined): Promise<HostClient> => {
    const path = kubeconfig || (IN_POD ? undefined : flags.kubeconfig);
    const context = path === flags.kubeconfig ? flags.context : undefined;
    const client = clients.get(path) ?? new Client(await loadCredentials(path, context));
    clients.set(path, client);
    return client;
  };
  return {
    storage: await clientFor(flags.kubeconfig),
    authentication: await clientFor(flags.authenticationKubeconfig),
    authorization: await clientFor(flags.authorizationKubeconfig),
  };
}
