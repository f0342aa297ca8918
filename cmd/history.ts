import { HISTORY_SUBRESOURCE } from '../apis/apps/release.js';
import { unicodeEscape, type JsonObject } from '../apis/meta/json.js';
import type { ShownRevision } from '../registry/apps/subresources/history-info.js';
import type { History } from './applications/api.js';
import { specDiff } from './applications/spec-diff.js';
import { flagValue } from './flag-value.js';
import { ageCell, paint, type Colour } from './output.js';
import { integer } from './serve/flag-types.js';
import type { Session, SessionOptions } from './session.js';
import { formatTable, oneLine } from './table.js';

const PATHS_IN_A_ROW = 5;
const MARK_COLOURS: Record<string, Colour> = { '-': 'red', '+': 'green' };

interface HistoryOptions extends SessionOptions {
  revision?: string;
  diff?: boolean;
}

export async function history(session: Session, { revision, diff }: HistoryOptions): Promise<number> {
  const wanted = revision === undefined ? undefined : flagValue('--revision', integer(1), [revision]);
  const all = await readHistory(session);
  const revisions = wanted ? [findRevision(all, wanted)] : all.revisions;
  const lines =
    wanted || diff ? revisions.flatMap((one) => ['', ...formatChange(all, one)]).slice(1) : formatRevisions(revisions);
  session.print(lines, { ...all, revisions });
  return 0;
}

/** It has at least one revision. */
export async function readHistory(session: Session): Promise<History> {
  session.api.requireSubresource(HISTORY_SUBRESOURCE, 'Those keep no history');
  const found = session.found(await session.api.history(session.ref));
  if (!found.revisions.length) throw new Error('the server keeps no history, since it runs with --history-limit=0');
  return found;
}

export function findRevision({ revisions }: History, wanted: number): ShownRevision {
  const found = revisions.find(({ revision }) => revision === wanted);
  if (found) return found;
  throw new Error(
    `there is no revision ${wanted}: those that are kept are ${revisions.map(({ revision }) => revision).join(', ')}`,
  );
}

export function formatDiff(from: JsonObject, to: JsonObject): string[] {
  return specDiff(from, to).map((line) =>
    paint(line.replace(/\p{Bidi_Control}/gu, unicodeEscape), MARK_COLOURS[line.charAt(0)]),
  );
}

/** It shows no values, since those can be passwords. */
function formatRevisions(revisions: ShownRevision[]): string[] {
  const rows = revisions.map(({ revision, time, user = '<unknown>', manager = '<unknown>', paths }) => {
    const changed = paths.slice(0, PATHS_IN_A_ROW).join(', ') + (paths.length > PATHS_IN_A_ROW ? ', ...' : '');
    return [String(revision), ageCell(time), user, manager, changed || '<none>'];
  });
  return formatTable([['REVISION', 'AGE', 'USER', 'MANAGER', 'CHANGED'], ...rows]);
}

function formatChange({ revisions }: History, { revision, time, user, manager, spec }: ShownRevision): string[] {
  const previous = revisions.find((one) => one.revision === revision - 1);
  const origin = user ? `by ${user}${manager ? ` with ${manager}` : ''} at ${time}` : 'not written through this server';
  return [
    oneLine(`Revision ${revision}, ${origin}`),
    ...(previous || revision === 1 ? [] : ['The revision before it is not kept, so this is its whole spec.']),
    ...formatDiff(previous?.spec ?? {}, spec),
  ];
}
