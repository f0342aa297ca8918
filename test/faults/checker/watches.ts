import { isDeepStrictEqual } from 'node:util';
import type { History, Violation, WatchEvent, WatchSession } from './history.js';
import { selects, type Truth } from './truth.js';

export const positionOf = ({ events, from }: WatchSession) => events.at(-1)?.version ?? from;

/** Each watcher saw every change in order or got a 410, was never told anything false, and reached the end. */
export function* checkWatches(truth: Truth, { sessions, finalVersion }: History): Generator<Violation> {
  for (const session of sessions) yield* checkSession(truth, session);
  for (const session of new Map(sessions.map((one) => [one.watcher, one])).values()) {
    const evidence = { watcher: session.watcher, position: positionOf(session), finalVersion };
    if (evidence.position < finalVersion) yield { property: 'watch', message: 'a watcher never caught up', evidence };
  }
}

/** What a CRD's watch would send. */
function expectedEvents(truth: Truth, session: WatchSession): WatchEvent[] {
  const { from, color } = session;
  return truth.steps.flatMap(({ version, previous, pool }): WatchEvent[] => {
    if (version <= from) return [];
    if (selects(color, pool)) return [{ type: selects(color, previous) ? 'MODIFIED' : 'ADDED', version, pool }];
    return selects(color, previous) ? [{ type: 'DELETED', version, pool: { ...previous, version } }] : [];
  });
}

function* checkSession(truth: Truth, session: WatchSession): Generator<Violation> {
  const { events, ...watch } = session;
  const expected = expectedEvents(truth, session);
  let [read, next, position] = [0, 0, session.from];
  for (const event of events) {
    const inOrder = event.pool
      ? isDeepStrictEqual(event, expected[next])
      : event.version >= position && event.version < (expected[next]?.version ?? Infinity);
    if (!inOrder) break;
    if (event.pool) next++;
    position = event.version;
    read++;
  }

  // A relist sends where each object ended up, without the steps between. Those must be true, and a 410 must follow.
  const rest = events.slice(read);
  const owed = expected.slice(next);
  const names = rest.map(({ type, pool }) => `${type === 'DELETED'} ${pool?.name}`);
  const areDifferences = rest.every(({ pool }) => pool) && new Set(names).size === names.length;
  if (rest.length && !(session.expired && areDifferences)) {
    const evidence = { watch, position, got: rest[0], expected: owed[0] };
    yield { property: 'watch', message: 'a change was missed, repeated or out of order', evidence };
  }
  for (const event of rest) {
    const evidence = { watch, position, event };
    if (event.type === 'DELETED') {
      const left = owed.some(({ type, pool }) => type === 'DELETED' && pool?.uid === event.pool.uid);
      if (!left) yield { property: 'gone', message: 'a DELETED for an object that stayed', evidence };
    } else if (event.pool && session.expired) {
      const happened = event.version > position && isDeepStrictEqual(truth.stepAt(event.version)?.pool, event.pool);
      if (!happened) yield { property: 'watch', message: 'an event for a change that did not happen', evidence };
    }
  }
}
