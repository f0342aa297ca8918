import { APPS_GROUP, GROUP_LABEL, KIND_LABEL, kindSelector, NAME_LABEL } from '../../apis/apps/release.js';
import { WORKLOAD_MONITORS } from '../../apis/cozystack/types.js';
import { SERVICES } from '../../apis/meta/builtin-types.js';
import type { KubeObject } from '../../apis/meta/types.js';
import type { HostClient } from '../../client/client.js';
import { HostError } from '../../client/errors.js';
import { Informer } from '../../client/informer.js';
import { HostResource } from '../../client/resource.js';
import type { Telemetry } from '../../client/telemetry.js';
import type { Observed } from '../../registry/apps/status/record.js';
import {
  countExternalIPs,
  summarizeMonitors,
  UNREADABLE_MONITORS,
  type Service,
  type WorkloadMonitor,
} from './observations.js';

/** An application, by where its workloads are. */
export interface WorkloadOwner {
  kind: string;
  name: string;
  /** For a Tenant, its own namespace. */
  namespace: string;
  countsServices: boolean;
}

const LOAD_BALANCERS = 'spec.type=LoadBalancer';

/** The objects that an application's status is drawn from, in memory and live. */
export class StatusSources {
  readonly monitors: Informer<WorkloadMonitor>;
  readonly services: Informer<Service>;
  readonly #liveMonitors: HostResource<WorkloadMonitor>;
  readonly #liveServices: HostResource<Service>;

  constructor(host: HostClient, telemetry: Telemetry) {
    this.#liveMonitors = new HostResource(host, WORKLOAD_MONITORS);
    this.#liveServices = new HostResource(host, SERVICES);
    this.monitors = new Informer(this.#liveMonitors, telemetry, {
      labelSelector: `${GROUP_LABEL}=${APPS_GROUP}`,
      transform: keepUsedFields,
      indexBy: ({ metadata: { namespace, labels } }) => [
        `${namespace}/${labels?.[KIND_LABEL]}/${labels?.[NAME_LABEL]}`,
      ],
    });
    this.services = new Informer(this.#liveServices, telemetry, {
      fieldSelector: LOAD_BALANCERS,
      transform: keepUsedFields,
      indexBy: ({ metadata }) => [metadata.namespace ?? ''],
    });
  }

  /** What memory suggests. A source that has lost its watch suggests that the record is right. */
  cached({ kind, name, namespace, countsServices }: WorkloadOwner, recorded: Observed): Observed {
    const { monitors, services } = this;
    let { workloads, externalIPsCount } = recorded;
    if (monitors.state === 'current') workloads = summarizeMonitors(monitors.byIndex(`${namespace}/${kind}/${name}`));
    else if (monitors.state === 'absent') workloads = undefined;
    else if (isForbidden(monitors.lastError)) workloads &&= UNREADABLE_MONITORS;
    if (services.state === 'current') externalIPsCount = countExternalIPs(services.byIndex(namespace));
    else if (isForbidden(services.lastError)) externalIPsCount = undefined;
    return { workloads, externalIPsCount: countsServices ? externalIPsCount : undefined };
  }

  /** Throws on a failure that may be this replica's alone: recording that would make the replicas fight. */
  async live(subject: WorkloadOwner, signal: AbortSignal): Promise<Observed> {
    const [workloads, externalIPsCount] = await Promise.all([
      this.#workloads(subject, signal),
      this.#externalIPs(subject, signal),
    ]);
    return { workloads, externalIPsCount };
  }

  async #workloads({ kind, name, namespace }: WorkloadOwner, signal: AbortSignal): Promise<Observed['workloads']> {
    const query = { labelSelector: `${kindSelector(kind)},${NAME_LABEL}=${name}` };
    try {
      return summarizeMonitors((await this.#liveMonitors.list(namespace, { signal, query })).items);
    } catch (error) {
      // A 400 is a name that no label can hold, so no monitor has it.
      if (error instanceof HostError && (error.isMissingType || error.code === 400)) return undefined;
      if (isForbidden(error)) return UNREADABLE_MONITORS;
      throw error;
    }
  }

  async #externalIPs({ namespace, countsServices }: WorkloadOwner, signal: AbortSignal): Promise<number | undefined> {
    if (!countsServices) return undefined;
    try {
      return countExternalIPs(
        (await this.#liveServices.list(namespace, { signal, query: { fieldSelector: LOAD_BALANCERS } })).items,
      );
    } catch (error) {
      if (isForbidden(error)) return undefined;
      throw error;
    }
  }
}

/** RBAC is the same for every replica. */
function isForbidden(error: unknown): boolean {
  return error instanceof HostError && error.code === 403;
}

function keepUsedFields<T extends KubeObject>({
  metadata: { name, namespace, labels, creationTimestamp },
  status,
}: T): T {
  return { metadata: { name, namespace, labels, creationTimestamp }, status } as KubeObject as T;
}
