/**
 * A TenantSecret shares its UID with its Secret, so the garbage collector takes them for one object and believes
 * whichever it heard of last. If the TenantSecret showed no owners, the Secret would never be collected. The collector
 * reads only PartialObjectMetadata, so that form shows the owners and finalizers, and the whole object hides them.
 */
import { getPath } from '../../../apis/meta/json.js';
import type { ObjectMeta } from '../../../apis/meta/types.js';
import { callersFinalizers } from '../../backing/prefixed-keys.js';
import type { Edit } from '../../generic/store/strategy.js';

export const COLLECTORS_METADATA = ['ownerReferences', 'finalizers', 'deletionTimestamp'] as const;

export function collectorsMetadata({ ownerReferences, finalizers, deletionTimestamp }: ObjectMeta): ObjectMeta {
  return { ownerReferences, finalizers: callersFinalizers(finalizers), deletionTimestamp };
}

/** No write adds an owner or a finalizer. Only a patch with a resourceVersion, as the collector's does, removes one. */
export function keptForCollector({ proposed, stored, named, applied }: Edit): ObjectMeta {
  const { ownerReferences, finalizers } = stored?.metadata ?? {};
  if (applied || !getPath(named, ['metadata', 'resourceVersion'])) return { ownerReferences, finalizers };
  const wanted = proposed.metadata;
  return {
    ownerReferences: ownerReferences?.filter(({ uid }) => wanted.ownerReferences?.some((owner) => owner.uid === uid)),
    finalizers: finalizers?.filter((one) => wanted.finalizers?.includes(one)),
  };
}
