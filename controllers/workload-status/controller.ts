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
export class WorkloadStatusController {
  readonly #parts: WorkloadStatusParts;
  readonly #sources: StatusSources;
  readonly #queue: WorkQueue;
  /** The keys of the releases that have the annotation. */
  readonly #recorded = new Set<string>();

  constructor(parts: WorkloadStatusParts) {
    const { releases, telemetry, signal } = parts;
    this.#parts = parts;
    this.#sources = new StatusSources(releases.client, telemetry);
    this.#queue = new WorkQueue({
      debounceMs: 100,
      workers: 4,
      handle: (key) => withTimeout(signal, TIMEOUT_MS, (limit) => this.#reconcile(key, limit)),
      onError: (key, error) =>
        telemetry.log.warn({ release: key }, `cannot record workload status: ${messageOf(error)}`),
      signal,
    });
  }

  start(): void {
    const { cache, catalog, signal } = this.#parts;
    const { monitors, services } = this.#sources;
    cache.onChange((release, ref) => this.#releaseChanged(objectKey(ref), release));
    monitors.onChange((...versions) => versions.forEach((monitor) => this.#monitorChanged(monitor)));
    services.onChange((current, previous) => this.#serviceChanged(current ?? previous));
    for (const source of [cache, monitors, services]) source.onState(() => this.#resync());
    catalog.onChange(() => this.#resync());
    const timer = setInterval(() => this.#resync(), RESYNC_MS).unref();
    signal.addEventListener('abort', () => clearInterval(timer));
    monitors.start(signal);
    services.start(signal);
  }

  #releaseChanged(key: string, release: HelmRelease | undefined): void {
    if (release?.metadata.annotations?.[STATUS_RECORD] === undefined) this.#recorded.delete(key);
    else this.#recorded.add(key);
    if (release && this.#ownerIfOutdated(release)) this.#queue.add(key);
  }

  #monitorChanged(monitor: KubeObject | undefined): void {
    const { namespace = '', labels = {} } = monitor?.metadata ?? {};
    const { [KIND_LABEL]: kind = '', [NAME_LABEL]: name } = labels;
    if (name)
      this.#enqueueApplication(
        kind,
        rulesForKind(kind).ownNamespace ? tenantOfNamespace(namespace) : { namespace, name },
      );
  }

  #serviceChanged(service: KubeObject | undefined): void {
    const tenant = tenantOfNamespace(service?.metadata.namespace ?? '');
    for (const { kind } of this.#parts.catalog.definitions)
      if (rulesForKind(kind).ownNamespace) this.#enqueueApplication(kind, tenant);
  }

  #enqueueApplication(kind: string, application: { namespace: string; name: string } | undefined): void {
    const definition = this.#parts.catalog.byKind(kind);
    if (!definition || !application) return;
    for (const name of releaseNames(application.name, definition.prefix))
      this.#queue.add(objectKey({ ...application, name }));
  }

  #resync(): void {
    if (this.#parts.cache.state !== 'current') return;
    for (const key of this.#recorded) this.#queue.add(key);
    for (const monitor of this.#sources.monitors.list()) this.#monitorChanged(monitor);
    for (const service of this.#sources.services.list()) this.#serviceChanged(service);
  }

  /** The release's application, if the caches suggest that its status annotation is out of date. */
  #ownerIfOutdated(release: HelmRelease): WorkloadOwner | undefined {
    const definition = this.#parts.catalog.byKind(applicationKindOf(release) ?? '');
    if (!definition) return undefined;
    const { kind, prefix } = definition;
    const { namespace = '', annotations } = release.metadata;
    const name = applicationNameOf(release, prefix);
    const ownNamespace = rulesForKind(kind).ownNamespace?.(name, namespace);
    const owner = { kind, name, namespace: ownNamespace ?? namespace, countsServices: ownNamespace !== undefined };
    const expected = encodeObserved(release, this.#sources.cached(owner, readObserved(release)));
    return expected === annotations?.[STATUS_RECORD] ? undefined : owner;
  }

  async #reconcile(key: string, signal: AbortSignal): Promise<void> {
    const { cache, releases } = this.#parts;
    const [namespace = '', name = ''] = key.split('/');
    const release = cache.state === 'current' ? cache.peek(namespace, name) : undefined;
    const owner = release && this.#ownerIfOutdated(release);
    if (!owner) return;
    const record = encodeObserved(release, await this.#sources.live(owner, signal));
    const { resourceVersion, annotations } = release.metadata;
    if (record === annotations?.[STATUS_RECORD]) return;
    const patch = { metadata: { resourceVersion, annotations: { [STATUS_RECORD]: record ?? null } } };
    try {
      cache.noteWrite(await releases.mergePatch(namespace, name, patch, { signal }));
    } catch (error) {
      // The release was changed or deleted. Its watch event enqueues it again if need be.
      if (!hostAnswered(error, 409) && !hostAnswered(error, 404)) throw error;
    }
  }
}
