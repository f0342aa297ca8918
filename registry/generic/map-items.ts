import type { Item } from './item.js';
import type { ItemList, Resource, WatchStream } from './resource.js';

/** The same resource, with each object of each answer passed through `show`. */
export function mapItems({ info, reader, writer }: Resource, show: (item: Item) => Item): Resource {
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
