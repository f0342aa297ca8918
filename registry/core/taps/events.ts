import type { Tap } from '../../../apis/core/taps.js';
import { jsonEqual } from '../../../apis/meta/json.js';
import { revisionOf } from '../../../client/list-watch.js';
import type { Snapshot } from './snapshot.js';

export interface TapEvent {
  type: 'ADDED' | 'MODIFIED' | 'DELETED';
  tap: Tap;
}

type State = Pick<Snapshot, 'version' | 'taps'>;

/**
 * The events that lead from one snapshot to a later one. A client resumes from the version of the last event that it
 * got, so no event has a version that is past a change of a later event.
 */
export function eventsBetween(before: State, after: State, selects: (name: string) => boolean): TapEvent[] {
  const events: TapEvent[] = [];
  for (const name of new Set([...before.taps.keys(), ...after.taps.keys()])) {
    const [old, current] = [before.taps.get(name)?.tap, after.taps.get(name)?.tap];
    if (!selects(name) || jsonEqual(old, current)) continue;
    if (current) events.push({ type: old ? 'MODIFIED' : 'ADDED', tap: current });
    else if (old) events.push({ type: 'DELETED', tap: old });
  }
  events.sort((a, b) => revisionOf(a.tap) - revisionOf(b.tap));
  return events.map(({ type, tap }, index) => {
    if (revisionOf(tap) > before.version) return { type, tap };
    // The change is that of another object, such as a definition that has gone, so the Tap's version does not show it.
    const version = index === events.length - 1 ? after.version : before.version;
    return { type, tap: { ...tap, metadata: { ...tap.metadata, resourceVersion: String(version) } } };
  });
}
