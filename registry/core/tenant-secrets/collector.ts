/**
 * A TenantSecret shares its UID with its Secret, so the garbage collector takes them for one object and believes
 * whichever it heard of last. If the TenantSecret showed no owners, the Secret would never be collected. The collector
 * reads only PartialObjectMetadata, so that form shows the owners and finalizers, and the whole object hides them.
 */
import { getPath } from '../../../apis/meta/json.js';
import type { ObjectMeta } from '../../../apis/meta/types.js';
import { callersFinalizers } from '../../backing/prefixed-keys.js';
import { itemOf, type Item } from '../../generic/item.js';
import type { ItemList, Resource, WatchStream } from '../../generic/resource.js';
import type { Edit } from '../../generic/store/strategy.js';

const NAMES_THOSE_FIELDS = /"(ownerReferences|finalizers|deletionTimestamp)":/;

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

export function hidingCollectorsMetadata(resource: Resource): Resource {
  const made = new WeakMap<Item, Item>();
  const strip = (item: Item): Item => {
    if (!NAMES_THOSE_FIELDS.test(item.metadataJson().toString())) return item;
    const object = item.object();
    const { ownerReferences, finalizers, deletionTimestamp, ...metadata } = object.metadata;
    return { ...itemOf({ ...object, metadata }, resource.info.columns), metadataJson: () => item.metadataJson() };
  };
  return withEachItem(resource, (item) => {
    const shown = made.get(item) ?? strip(item);
    made.set(item, shown);
    return shown;
  });
}

/** The same resource, with each object of each answer passed through `show`. */
function withEachItem({ info, reader, writer }: Resource, show: (item: Item) => Item): Resource {
  const inList = ({ metadata, items }: ItemList): ItemList => ({ metadata, items: items.map(show) });
  const inHolder = <T extends { item: Item }>(holder: T): T => ({ ...holder, item: show(holder.item) });
  async function* inStream(stream: WatchStream): WatchStream {
    for await (const batch of stream) yield batch.map((event) => ('item' in event ? inHolder(event) : event));
  }
  return {
    info,
    reader: {
      get: (...call) => reader.get(...call).then(show),
      list: (...call) => reader.list(...call).then(inList),
      watch: (...call) => reader.watch(...call).then(inStream),
    },
    writer: writer && {
      create: (...call) => writer.create(...call).then(show),
      update: (...call) => writer.update(...call).then(show),
      patch: (...call) => writer.patch(...call).then(inHolder),
      delete: (...call) => writer.delete(...call).then(inHolder),
      deleteCollection: (...call) => writer.deleteCollection(...call).then(inList),
    },
  };
}
