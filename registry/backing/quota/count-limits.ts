import { RESOURCE_QUOTAS } from '../../../apis/meta/builtin-types.js';
import { entriesOf, getOwn, getPath, objectAt, type Json } from '../../../apis/meta/json.js';
import { Quantity } from '../../../apis/meta/quantity.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import { readFailure } from '../../../client/errors.js';
import { Informer } from '../../../client/informer.js';
import { HostResource } from '../../../client/resource.js';
import type { Telemetry } from '../../../client/telemetry.js';

export interface CountLimit {
  /** The name of the ResourceQuota. */
  quota: string;
  hard: Quantity;
}

/** The `count/` limits of ResourceQuotas, from an informer. The host is asked while the informer is stale. */
export class CountLimits {
  readonly #informer: Informer;

  constructor(host: HostClient, telemetry: Telemetry, signal: AbortSignal) {
    this.#informer = new Informer(new HostResource(host, RESOURCE_QUOTAS), telemetry, {
      transform: withCountsOnly,
      indexBy: ({ metadata }) => [metadata.namespace ?? ''],
    });
    this.#informer.start(signal);
  }

  /** The limits on `resource`, such as `count/redises.apps.cozystack.io`, by name. Throws a 503 if they cannot be read. */
  async on(namespace: string, resource: string, signal: AbortSignal): Promise<CountLimit[]> {
    const quotas = this.#informer.ensureFresh()
      ? this.#informer.byIndex(namespace)
      : await this.#read(namespace, signal);
    return quotas
      .flatMap((quota) => {
        const hard = getOwn(objectAt(quota, 'hard'), resource);
        return typeof hard === 'string' ? { quota: quota.metadata.name ?? '', hard: Quantity.parse(hard) } : [];
      })
      .sort((a, b) => (a.quota < b.quota ? -1 : 1));
  }

  async #read(namespace: string, signal: AbortSignal): Promise<KubeObject[]> {
    const { items } = await this.#informer.source.list(namespace, { signal }).catch((error: unknown) => {
      throw readFailure("the namespace's ResourceQuotas", error);
    });
    return items.map(withCountsOnly);
  }
}

/** As in Kubernetes, the limits in force are those of the status, and a quota with a scope matches none of our kinds. */
function withCountsOnly(quota: KubeObject): KubeObject {
  const { name, namespace } = quota.metadata;
  const hasItems = (list: Json | undefined): boolean => Array.isArray(list) && list.length > 0;
  const scoped =
    hasItems(getPath(quota, ['spec', 'scopes'])) ||
    hasItems(getPath(quota, ['spec', 'scopeSelector', 'matchExpressions']));
  const counts = entriesOf(objectAt(quota, 'status', 'hard')).filter(([key]) => !scoped && key.startsWith('count/'));
  return { metadata: { name, namespace }, hard: Object.fromEntries(counts) };
}
