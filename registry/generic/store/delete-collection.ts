import { hasCode } from '../../../apis/meta/status.js';
import type { ResourceInfo } from '../../../apis/meta/types.js';
import type { Item } from '../item.js';
import type { RequestContext } from '../resource.js';
import { DeleteProtected } from './deletion.js';

/**
 * Deletes, one by one, objects that have just been listed from the storage. Those that a guard protects are tried again
 * after the others, so if a VM and its disk are deleted together, the disk is deleted after the VM.
 */
export async function deleteAll<T>(
  context: RequestContext,
  { plural }: ResourceInfo,
  listed: readonly T[],
  deleteOne: (object: T) => Promise<Item>,
): Promise<Item[]> {
  const deleted: Item[] = [];
  for (let pending = listed; ;) {
    const skipped = new Map<T, DeleteProtected>();
    for (const object of pending) {
      try {
        deleted.push(await deleteOne(object));
      } catch (error) {
        const goneAlready = hasCode(error, 404) && error.details?.kind === plural;
        if (error instanceof DeleteProtected) skipped.set(object, error);
        else if (!goneAlready) throw error;
      }
    }
    if (skipped.size === 0 || skipped.size === pending.length) {
      for (const { message } of skipped.values()) context.warn(`not deleted: ${message}`);
      return deleted;
    }
    pending = [...skipped.keys()];
  }
}
