import { APPS_GROUP, GROUP_LABEL, KIND_LABEL, kindSelector, NAME_LABEL } from '../../apis/apps/release.js';
import { WORKLOAD_MONITORS } from '../../apis/cozystack/types.js';
import { SERVICES } from '../../apis/meta/builtin-types.js';
import type { HostClient } from '../../client/client.js';
import { hostAnswered, HostError } from '../../client/errors.js';
import { Informer } from '../../client/informer.js';
import { HostResource } from '../../client/resource.js';
import type { Telemetry } from '../../client/telemetry.js';
import type { Observed, Workloads } from '../../registry/apps/status/record.js';
import {
  countExternalIPs,
  isSameOutage,
  summarizeMonitors,
  UNREADABLE_MONITORS,
  type Service,
  type WorkloadMonitor,
} from './observations.js';

/** An application, and where to look for its workloads. */
export interface WorkloadOwner {
  kind: string;
  name: string;
  /** For a Tenant, the namespace that it owns and not the one that it is in. */
  namespace: string;
  countsServices: boolean;
}

/** Reads the WorkloadMonitors and Services that an application's status comes from, from informers or live. */
export class StatusSources {
  readonly monitors: Informer<WorkloadMonitor>;
  readonly services: Informer<Service>;
  /** By owner, the outages in the first list of monitors, for as long as they stay the same. */
  #outagesAtStart?: Map<string, Workloads>;

  constructor(host: HostClient, telemetry: Telemetry) {
    this.monitors = new Informer(new HostResource<WorkloadMonitor>(host, WORKLOAD_MONITORS), telemetry, {
      optional: true,
      labelSelector: `${GROUP_LABEL}=${APPS_GROUP}`,
      transform: keepUsedFields,
      indexBy: (monitor) => [ownerKeyOf(monitor)],
    });
    this.monitors.onState((state) => {
      if (state === 'current') this.#outagesAtStart ??= this.#outages();
    });
    this.monitors.onChange((...versions) => {
      for (const monitor of versions) if (monitor) this.#forgetOutageIfChanged(ownerKeyOf(monitor));
    });
    // Kubernetes can select Services by spec.type only from 1.31 on, so all are read.
    this.services = new Informer(new HostResource<Service>(host, SERVICES), telemetry, {
      transform: ({ metadata: { name, namespace }, status }) => ({ metadata: { name, namespace }, status }),
      indexBy: ({ metadata }) => [metadata.namespace ?? ''],
    });
  }

  /** The status according to the informers. One that has lost its watch leaves the recorded value as it is. */
  cached(owner: WorkloadOwner, recorded: Observed): Observed {
    const { namespace, countsServices } = owner;
    const { monitors, services } = this;
    let { workloads, externalIPsCount } = recorded;
    if (monitors.state === 'current') workloads = this.#cachedWorkloads(ownerKey(owner));
    else if (monitors.state === 'absent') workloads = undefined;
    else if (hostAnswered(monitors.lastError, 403)) workloads &&= UNREADABLE_MONITORS;
    if (services.state === 'current') externalIPsCount = countExternalIPs(services.byIndex(namespace));
    else if (hostAnswered(services.lastError, 403)) externalIPsCount = undefined;
    return { workloads, externalIPsCount: countsServices ? externalIPsCount : undefined };
  }

  /**
   * The status from live reads. A 403 is the same for every replica, so it becomes a status. Any other failure may be
   * this replica's alone, and is thrown: if it were recorded, the other replicas would keep undoing it.
   */
  async live(owner: WorkloadOwner, signal: AbortSignal): Promise<Observed> {
    const [workloads, externalIPsCount] = await Promise.all([
      this.#workloads(owner, signal),
      this.#externalIPs(owner, signal),
    ]);
    return { workloads, externalIPsCount };
  }

  /** Whether this outage was there when the replica began to watch the monitors. Until it does, every outage is. */
  outageAtStart(owner: WorkloadOwner, workloads: Workloads | undefined): boolean {
    return !this.#outagesAtStart || isSameOutage(workloads, this.#outagesAtStart.get(ownerKey(owner)));
  }

  #cachedWorkloads(key: string): Workloads | undefined {
    return summarizeMonitors(this.monitors.byIndex(key));
  }

  #outages(): Map<string, Workloads> {
    const outages = new Map<string, Workloads>();
    for (const key of new Set(this.monitors.list().map(ownerKeyOf))) {
      const workloads = this.#cachedWorkloads(key);
      if (workloads?.status === 'False') outages.set(key, workloads);
    }
    return outages;
  }

  #forgetOutageIfChanged(key: string): void {
    const outage = this.#outagesAtStart?.get(key);
    if (outage && !isSameOutage(outage, this.#cachedWorkloads(key))) this.#outagesAtStart?.delete(key);
  }

  async #workloads({ kind, name, namespace }: WorkloadOwner, signal: AbortSignal): Promise<Observed['workloads']> {
    const query = { labelSelector: `${kindSelector(kind)},${NAME_LABEL}=${name}` };
    try {
      return summarizeMonitors((await this.monitors.source.list(namespace, { signal, query })).items);
    } catch (error) {
      // A 400 means that the name is not a valid label value, so no monitor can carry it.
      if (error instanceof HostError && (error.isMissingType || error.code === 400)) return undefined;
      if (hostAnswered(error, 403)) return UNREADABLE_MONITORS;
      throw error;
    }
  }

  async #externalIPs({ namespace, countsServices }: WorkloadOwner, signal: AbortSignal): Promise<number | undefined> {
    if (!countsServices) return undefined;
    try {
      return countExternalIPs((await this.services.source.list(namespace, { signal })).items);
    } catch (error) {
      if (hostAnswered(error, 403)) return undefined;
      throw error;
    }
  }
}

function ownerKey({ namespace, kind, name }: Partial<WorkloadOwner>): string {
  return `${namespace}/${kind}/${name}`;
}

function ownerKeyOf({ metadata: { namespace, labels } }: WorkloadMonitor): string {
  return ownerKey({ namespace, kind: labels?.[KIND_LABEL], name: labels?.[NAME_LABEL] });
}

function keepUsedFields({ metadata, status }: WorkloadMonitor): WorkloadMonitor {
  const { name, namespace, labels, creationTimestamp } = metadata;
  return { metadata: { name, namespace, labels, creationTimestamp }, status };
}
