/**
 * Cozystack's console (the dashboard) lists again one second after a watch has ended, and opens a new watch only if
 * that list has another resourceVersion. On a quiet resource a list from memory keeps its version, so the page would
 * stop updating for good. These lists therefore carry etcd's current revision:
 *
 * - the first list after this replica has ended a watch;
 * - every list from a browser, whose last watch may have ended on another replica.
 *
 * On an idle cluster etcd's revision may itself stand still for ten seconds, so a harmless write moves it. A replica
 * also makes that write before it first loads, because the replica that it replaces has just ended its watches.
 */
import { LRUCache } from 'lru-cache';
import type { ListOptions } from '../../apis/meta/options.js';
import type { ListPolicy } from '../generic/cacher/list-policy.js';

const MAX_NAMESPACES = 10_000;
const RELIST_DELAY_MS = 1000;

function isBrowserList(options: ListOptions | undefined): boolean {
  return !options?.resourceVersion && Boolean(options?.userAgent?.startsWith('Mozilla/'));
}

/** For a resource that is served from a watch cache. `moveRevision` makes the harmless write, and never fails. */
export function consoleListPolicy(moveRevision?: () => Promise<void>): ListPolicy {
  // By namespace, the newest version at which a watch was ended. `max` would preallocate every slot.
  const endedAt = new LRUCache<string, number>({ maxSize: MAX_NAMESPACES, sizeCalculation: () => 1 });
  return {
    noteWatchEnd: (namespace, version) => void endedAt.set(namespace, Math.max(version, endedAt.get(namespace) ?? 0)),
    async prefersHost(read) {
      const ended = endedAt.get(read.namespace) ?? 0;
      if (read.version > ended && !read.outdated) return isBrowserList(read.options) && read.hostIsPast(read.version);
      const held = Math.max(read.version, ended);
      if (await read.hostIsPast(held)) return true;
      await moveRevision?.();
      return !read.outdated && read.hostIsPast(held);
    },
  };
}

/** For TenantNamespaces, where a newer version costs a sync. Browsers share one for a second. */
export class TenantListPolicy {
  #freshUntil = 0;

  noteSyncEnd(): void {
    this.#freshUntil = performance.now() + RELIST_DELAY_MS;
  }

  prefersHost(options: ListOptions): boolean {
    return isBrowserList(options) && performance.now() > this.#freshUntil;
  }
}
