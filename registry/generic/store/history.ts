import { annotationBytes, MAX_ANNOTATION_BYTES } from '../../../apis/meta/annotation-size.js';
import { hasCode } from '../../../apis/meta/status.js';
import { withAnnotations, type KubeObject } from '../../../apis/meta/types.js';
import { RESERVED_BYTES } from '../fieldmanager/record.js';
import { WriteConflict } from './errors.js';
import { formsOf } from './forms.js';
import type { Change, Strategy } from './strategy.js';

/** The storage, for the one backing object that is being written. */
export interface Target<B extends KubeObject> {
  read(): Promise<B | undefined>;
  write(backing: B, dryRun: boolean): Promise<B>;
}

/** Only a refusal tells etcd's limit. The next attempts have this much room: for a few small revisions, then for none. */
const ROOM_AFTER_REFUSAL = [1024, 0];
/** A write wakes the object's controllers, whose own writes can come before a correction. */
const MAX_CORRECTIONS = 5;

/**
 * Writes the backing object with as much of its history as there is room for: among its annotations, in the `spareBytes`
 * of its namespace, and in etcd.
 */
export async function writeWithHistory<B extends KubeObject>(
  { history, mapping }: Strategy<B>,
  change: Change<B>,
  { spareBytes, dryRun }: { spareBytes: number; dryRun: boolean },
  target: Target<B>,
): Promise<B> {
  const { historyKey } = mapping.records;
  if (!history || !historyKey) return target.write(change.next, dryRun);
  const rooms = [spareBytes + (change.current?.history?.length ?? 0), ...ROOM_AFTER_REFUSAL];
  const recordOf = ({ metadata }: B): string | undefined => metadata.annotations?.[historyKey];

  const writeWithin = async (next: B, [room = 0, ...smaller]: number[]): Promise<B> => {
    const { annotations } = next.metadata;
    const free = MAX_ANNOTATION_BYTES - RESERVED_BYTES - annotationBytes(annotations) - historyKey.length;
    const record = history.record({ ...change, next }, Math.min(room, free));
    if (!record) return target.write(next, dryRun);
    const recorded = withAnnotations(next, { ...annotations, [historyKey]: record });
    return target.write(recorded, dryRun).catch((error: unknown) => {
      if (!hasCode(error, 413)) throw error;
      return writeWithin(
        next,
        smaller.filter((bytes) => bytes < record.length),
      );
    });
  };

  /** Records what the host has stored, unless another writer has changed that, or the host would change it once more. */
  const correct = async (stored: B): Promise<B> => {
    let live: B | undefined = stored;
    for (let attempt = 0; attempt < MAX_CORRECTIONS; attempt++) {
      if (!live || recordOf(live) !== recordOf(stored) || !history.isSame(stored, live)) break;
      const { backing, storedAnnotations = {} } = formsOf(mapping, live);
      const next = withAnnotations(backing, storedAnnotations);
      try {
        return history.isSame(next, await target.write(next, true)) ? await writeWithin(next, rooms) : stored;
      } catch (error) {
        if (!(error instanceof WriteConflict)) throw error;
        live = await target.read();
      }
    }
    return stored;
  };

  const stored = await writeWithin(change.next, rooms);
  if (dryRun || !recordOf(stored) || history.isSame(change.next, stored)) return stored;
  // The host's own admission has changed the object. The caller's write has happened, whether or not the correction does.
  return correct(stored).catch(() => stored);
}
