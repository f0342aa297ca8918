import { Quantity } from '../../../apis/meta/quantity.js';
import { forbidden, qualifiedName } from '../../../apis/meta/status.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import { listBatches } from '../../../client/pager.js';
import { HostResource } from '../../../client/resource.js';
import type { Telemetry } from '../../../client/telemetry.js';
import type { CountQuota } from '../../generic/store/pipeline.js';
import type { Strategy, Write } from '../../generic/store/strategy.js';
import { claimedWrites, type Share } from './claimed-write.js';
import { CountLimits, type CountLimit } from './count-limits.js';

/**
 * Enforces `count/PLURAL.GROUP` of ResourceQuotas. Kubernetes keeps the running count in the quota's status, which the
 * Go server's role may not write. So each create under such a quota counts the stored objects, and claims its place.
 */
export function startCountQuota(host: HostClient, telemetry: Telemetry, signal: AbortSignal): CountQuota {
  const countLimits = new CountLimits(host, telemetry, signal);
  const claimed = claimedWrites(host);
  return async (strategy, write, send) => {
    const { info } = strategy;
    if (!info.namespaced) return send();
    const { namespace, signal } = write.context;
    const limits = await countLimits.on(namespace, `count/${qualifiedName(info)}`, signal);
    if (limits.length === 0) return send();
    const share = (): Promise<Share> => Promise.resolve(placeFor(host, strategy, write, limits));
    return claimed({ key: `${namespace}.${qualifiedName(info)}`, holder: 'the namespace', share }, write, send);
  };
}

function placeFor<B extends KubeObject>(
  host: HostClient,
  { info, mapping }: Strategy<B>,
  { context, object }: Write,
  limits: readonly CountLimit[],
): Share {
  const { name = '' } = object.metadata;
  const exceededBy = (count: number): CountLimit | undefined =>
    limits.find(({ hard }) => Quantity.parse(String(count)).compare(hard) > 0);

  async function storedNames(): Promise<string[]> {
    const selection = { namespace: context.namespace, labelSelector: mapping.labelSelector, metadataOnly: true };
    const names: string[] = [];
    for await (const batch of listBatches(new HostResource<B>(host, mapping.backingType), selection, context.signal)) {
      names.push(...batch.map(mapping.nameOf));
    }
    return names;
  }

  return {
    claim: { name },
    async fits(claims) {
      const stored = await storedNames();
      const exceeded = exceededBy(stored.length + 1);
      if (exceeded) {
        const key = `count/${qualifiedName(info)}`;
        const amounts = `requested: ${key}=1, used: ${key}=${stored.length}, limited: ${key}=${String(exceeded.hard)}`;
        throw forbidden(info, name, `exceeded quota: ${exceeded.quota}, ${amounts}`);
      }
      // An object counts once, whether it is stored, claimed or both.
      return !exceededBy(new Set([...stored, ...claims.map((claim) => claim['name']), name]).size);
    },
  };
}
