import { annotationBytes, MAX_ANNOTATION_BYTES } from '../../../apis/meta/annotation-size.js';
import { hasCode } from '../../../apis/meta/status.js';
import { withAnnotations, type KubeObject } from '../../../apis/meta/types.js';
import { RESERVED_BYTES } from '../fieldmanager/record.js';
import type { Change, Strategy } from './strategy.js';

/**
 * Sends the backing object with as much of its history as there is room for: among its annotations, in `spareBytes` of
 * its namespace, and in etcd, whose limit only a refusal tells.
 */
export async function sendWithHistory<B extends KubeObject>(
  { history, mapping }: Strategy<B>,
  change: Change<B>,
  spareBytes: number,
  send: (backing: B) => Promise<B>,
): Promise<B> {
  const { next } = change;
  const { historyKey } = mapping.records;
  if (!history || !historyKey) return send(next);
  const { annotations } = next.metadata;
  const free = Math.min(spareBytes, MAX_ANNOTATION_BYTES - RESERVED_BYTES - annotationBytes(annotations));
  const record = history.record(change, free - historyKey.length);
  if (record === undefined) return send(next);
  try {
    return await send(withAnnotations(next, { ...annotations, [historyKey]: record }));
  } catch (error) {
    if (!hasCode(error, 413)) throw error;
    return send(next);
  }
}
