import { annotationBytes, MAX_ANNOTATION_BYTES } from '../../../apis/meta/annotation-size.js';
import { hasCode } from '../../../apis/meta/status.js';
import { withAnnotations, type KubeObject } from '../../../apis/meta/types.js';
import { RESERVED_BYTES } from '../fieldmanager/record.js';
import { formsOf } from './forms.js';
import type { Change, Strategy } from './strategy.js';

/** Only a refusal tells etcd's limit. The next attempts have this much room: for a few small revisions, then for none. */
const ROOM_AFTER_REFUSAL = [1024, 0];

/**
 * Sends the backing object with as much of its history as there is room for: among its annotations, in the `spareBytes`
 * of its namespace, and in etcd.
 */
export async function sendWithHistory<B extends KubeObject>(
  { history, mapping }: Strategy<B>,
  change: Change<B>,
  { spareBytes, dryRun }: { spareBytes: number; dryRun: boolean },
  send: (backing: B) => Promise<B>,
): Promise<B> {
  const { historyKey } = mapping.records;
  if (!history || !historyKey) return send(change.next);

  const sendWithin = async (next: B, [room = 0, ...smaller]: number[]): Promise<B> => {
    const { annotations } = next.metadata;
    const free = MAX_ANNOTATION_BYTES - RESERVED_BYTES - annotationBytes(annotations) - historyKey.length;
    const record = history.record({ ...change, next }, Math.min(room, free));
    if (record === undefined) return send(next);
    return send(withAnnotations(next, { ...annotations, [historyKey]: record })).catch((error: unknown) => {
      if (!hasCode(error, 413)) throw error;
      return sendWithin(
        next,
        smaller.filter((bytes) => bytes < record.length),
      );
    });
  };
  const rooms = [spareBytes + (change.current?.history?.length ?? 0), ...ROOM_AFTER_REFUSAL];
  const stored = await sendWithin(change.next, rooms);
  if (dryRun || stored.metadata.annotations?.[historyKey] === undefined || history.isSame(change.next, stored))
    return stored;

  // The host's own admission has changed the object, so the record has a state that was never stored. The caller's
  // write has happened, whether or not this one does.
  const { backing, storedAnnotations = {} } = formsOf(mapping, stored);
  return sendWithin(withAnnotations(backing, storedAnnotations), rooms).catch(() => stored);
}
