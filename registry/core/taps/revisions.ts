import { setTimeout as sleep } from 'node:timers/promises';
import type { HostClient } from '../../../client/client.js';
import { Deadline } from '../../../client/concurrency/deadline.js';
import { revisionOf, watchHost } from '../../../client/list-watch.js';
import { HostResource } from '../../../client/resource.js';
import { isUnavailable, PARTS, type Part, type Snapshot } from './snapshot.js';

/** The wait after a failed watch. While a part is unavailable, it doubles up to the maximum. */
const RETRY_MS = { first: 1000, max: 30_000 };
/** With more revisions than this waiting, only the newest is given. Each costs its reader a snapshot. */
const MAX_BACKLOG = 16;

/**
 * The revisions after a snapshot at which one of its parts changed, in rising order. The parts have separate watches, so
 * a revision may arrive after a higher one. It is then left out, since a snapshot at the higher one includes it.
 *
 * Ends after `ms`, when a watch fails, or when a part that was unavailable can be read. In each case, only a new
 * snapshot tells what else has changed.
 */
export async function* revisionsAfter(
  host: HostClient,
  snapshot: Snapshot,
  parent: AbortSignal,
  ms: number,
): AsyncGenerator<number> {
  const round = new Deadline(parent, ms);
  const { signal } = round;
  let waiting: number[] = [];
  let wake = (): void => {};
  signal.addEventListener('abort', () => wake());

  async function follow(part: Part): Promise<void> {
    const { type, ...selection } = PARTS[part];
    const source = new HostResource(host, type);
    const span = { version: snapshot.version, seconds: Math.ceil(ms / 1000), signal };
    for (let waitMs = RETRY_MS.first; !signal.aborted; waitMs = Math.min(2 * waitMs, RETRY_MS.max)) {
      try {
        for await (const events of watchHost(source, { ...selection, metadataOnly: true }, span)) {
          if (snapshot.unread[part]) break;
          for (const event of events) if (event.type !== 'BOOKMARK') waiting.push(revisionOf(event.object));
          wake();
        }
      } catch (error) {
        if (isUnavailable(error)) {
          await pause(waitMs, signal);
          continue;
        }
      }
      await pause(RETRY_MS.first, signal);
      round.abort();
    }
  }

  for (const part of Object.keys(PARTS) as Part[]) void follow(part);
  try {
    for (let position = snapshot.version; !signal.aborted;) {
      waiting = waiting.filter((revision) => revision > position).sort((a, b) => a - b);
      const next = waiting.at(waiting.length > MAX_BACKLOG ? -1 : 0);
      if (next) yield (position = next);
      else await new Promise<void>((resolve) => (wake = resolve));
    }
  } finally {
    round.abort();
    round.release();
  }
}

function pause(ms: number, signal: AbortSignal): Promise<void> {
  return sleep(ms, undefined, { signal }).catch(() => undefined);
}
