import { applicationKindOf, applicationNameOf, KIND_LABEL, NAME_LABEL, releaseNames } from '../../apis/apps/release.js';
import type { HelmRelease } from '../../apis/helm/types.js';
import { messageOf } from '../../apis/meta/status.js';
import { objectKey, type KubeObject } from '../../apis/meta/types.js';
import { withTimeout } from '../../client/concurrency/deadline.js';
import { hostAnswered } from '../../client/errors.js';
import type { HostResource } from '../../client/resource.js';
import type { Telemetry } from '../../client/telemetry.js';
import { WorkQueue } from '../../client/work-queue.js';
import type { DefinitionCatalog } from '../../registry/apps/definitions/catalog.js';
import { rulesForKind } from '../../registry/apps/kinds/kind-rules.js';
import { tenantOfNamespace } from '../../registry/apps/kinds/tenant.js';
import { encodeObserved, readObserved, STATUS_RECORD } from '../../registry/apps/status/record.js';
import type { WatchCache } from '../../registry/generic/cacher/watch-cache.js';
import { UNHEALTHY_SINCE, unhealthySince } from './observations.js';
import { StatusSources, type WorkloadOwner } from './sources.js';

export interface WorkloadStatusParts {
  releases: HostResource<HelmRelease>;
  cache: WatchCache<HelmRelease>;
  catalog: DefinitionCatalog;
  telemetry: Telemetry;
  signal: AbortSignal;
}

const TIMEOUT_MS = 10_000;
/** No event tells us when RBAC starts to deny an informer that was already failing, so resync on a timer too. */
const RESYNC_MS = 60_000;

/**
 * Keeps the status annotation of each HelmRelease up to date. Every replica runs one. Caches only decide which releases
 * to reconcile: the value comes from a live read, and is written with the resourceVersion that the release had before
 * that read, so a replica with stale data gets a conflict.
 */
export function startWorkloadStatus({ releases, cache, catalog, telemetry, signal }: WorkloadStatusParts): void {
  const sources = new StatusSources(releases.client, telemetry);
  const { monitors, services } = sources;
  /** The keys of the releases that have the annotation. */
  const recorded = new Set<string>();
  const queue = new WorkQueue({
    debounceMs: 100,
    workers: 4,
    handle: (key) => withTimeout(signal, TIMEOUT_MS, (limit) => reconcile(key, limit)),
    onError: (key, error) => telemetry.log.warn({ release: key }, `cannot record workload status: ${messageOf(error)}`),
    signal,
  });

  cache.onChange(({ current, ...ref }) => releaseChanged(objectKey(ref), current && { metadata: current.metadata }));
  monitors.onChange((...versions) => versions.forEach(monitorChanged));
  services.onChange((current, previous) => serviceChanged(current ?? previous));
  for (const source of [cache, monitors, services]) source.onState(resync);
  catalog.onChange(resync);
  const timer = setInterval(resync, RESYNC_MS).unref();
  signal.addEventListener('abort', () => clearInterval(timer));
  monitors.start(signal);
  services.start(signal);

  function releaseChanged(key: string, release: HelmRelease | undefined): void {
    if (release?.metadata.annotations?.[STATUS_RECORD] === undefined) recorded.delete(key);
    else recorded.add(key);
    if (release && ownerIfOutdated(release)) queue.add(key);
  }

  function monitorChanged(monitor: KubeObject | undefined): void {
    const { namespace = '', labels = {} } = monitor?.metadata ?? {};
    const { [KIND_LABEL]: kind = '', [NAME_LABEL]: name } = labels;
    if (!name) return;
    enqueueApplication(kind, rulesForKind(kind).ownNamespace ? tenantOfNamespace(namespace) : { namespace, name });
  }

  function serviceChanged(service: KubeObject | undefined): void {
    const tenant = tenantOfNamespace(service?.metadata.namespace ?? '');
    for (const { kind, kindRules } of catalog.definitions) if (kindRules.ownNamespace) enqueueApplication(kind, tenant);
  }

  function enqueueApplication(kind: string, application: { namespace: string; name: string } | undefined): void {
    const definition = catalog.byKind(kind);
    if (!definition || !application) return;
    for (const name of releaseNames(application.name, definition.prefix))
      queue.add(objectKey({ ...application, name }));
  }

  function resync(): void {
    if (cache.state !== 'current') return;
    for (const key of recorded) queue.add(key);
    for (const monitor of monitors.list()) monitorChanged(monitor);
    for (const service of services.list()) serviceChanged(service);
  }

  /** The release's application, if the caches suggest that its status annotation is out of date. */
  function ownerIfOutdated(release: HelmRelease): WorkloadOwner | undefined {
    const definition = catalog.byKind(applicationKindOf(release) ?? '');
    if (!definition) return undefined;
    const { kind, prefix, kindRules } = definition;
    const { namespace = '', annotations } = release.metadata;
    const name = applicationNameOf(release, prefix);
    const ownNamespace = kindRules.ownNamespace?.(name, namespace);
    const owner = { kind, name, namespace: ownNamespace ?? namespace, countsServices: ownNamespace !== undefined };
    const expected = encodeObserved(release, sources.cached(owner, readObserved(release)));
    return expected === annotations?.[STATUS_RECORD] ? undefined : owner;
  }

  async function reconcile(key: string, signal: AbortSignal): Promise<void> {
    const [namespace = '', name = ''] = key.split('/');
    const entry = cache.state === 'current' ? cache.peek(namespace, name) : undefined;
    const release = entry && { metadata: entry.metadata() };
    const owner = release && ownerIfOutdated(release);
    if (!owner) return;
    const observed = await sources.live(owner, signal);
    const record = encodeObserved(release, observed);
    const { resourceVersion, annotations } = release.metadata;
    if (record === annotations?.[STATUS_RECORD]) return;
    const since = unhealthySince(release, observed.workloads, sources.outageAtStart(owner, observed.workloads));
    const records = { [STATUS_RECORD]: record ?? null, [UNHEALTHY_SINCE]: since ?? null };
    const patch = { metadata: { resourceVersion, annotations: records } };
    try {
      cache.noteWrite(await releases.mergePatch(namespace, name, patch, { signal }));
    } catch (error) {
      // The release was changed or deleted. Its watch event enqueues it again if need be.
      if (!hostAnswered(error, 409) && !hostAnswered(error, 404)) throw error;
    }
  }
}
