import { API_SERVICES } from '../../../apis/meta/builtin-types.js';
import type { Condition, ObjectMeta } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import { readFailure } from '../../../client/errors.js';
import { HostResource } from '../../../client/resource.js';

export type ServiceRef = { namespace: string; name: string; port?: number };

export type ApiService = {
  metadata: ObjectMeta;
  /** `service` is absent if kube-apiserver serves the group itself. */
  spec: { group?: string; version?: string; service?: ServiceRef; caBundle?: string; insecureSkipTLSVerify?: boolean };
  status?: { conditions?: Condition[] };
};

/** The APIServices of aggregated servers, sorted by name. */
export async function readAggregatedApiServices(host: HostClient, signal: AbortSignal): Promise<ApiService[]> {
  const { items } = await new HostResource<ApiService>(host, API_SERVICES)
    .list('', { signal })
    .catch((error: unknown) => {
      throw readFailure('the APIServices', error);
    });
  return items.filter(({ spec }) => spec.service);
}

export function servesAnyGroup({ spec }: ApiService, groups: readonly string[]): boolean {
  return groups.includes(spec.group ?? '');
}
