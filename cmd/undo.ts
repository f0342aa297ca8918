import { jsonEqual } from '../apis/meta/json.js';
import { hostAnswered } from '../client/errors.js';
import { hostMessageOf } from '../diagnostics/cluster-reads.js';
import type { ShownRevision } from '../registry/apps/subresources/history-info.js';
import type { History } from './applications/api.js';
import { applierOf } from './applications/appliers.js';
import { isAccessDenied, isPassing, isRefusal, MAX_ATTEMPTS, pauseAfter } from './applications/retries.js';
import { flagValue } from './flag-value.js';
import { findRevision, formatDiff, readHistory } from './history.js';
import { integer } from './serve/flag-types.js';
import { warn, type Session, type SessionOptions } from './session.js';
import { oneLine } from './table.js';

/** Flux writes the status several times in a row, and each write moves the version. */
const MAX_CONFLICTS = 20;

interface UndoOptions extends SessionOptions {
  toRevision?: string;
  dryRun?: boolean;
}

const presentOf = ({ revisions }: History): ShownRevision => revisions.at(-1)!;

export async function undo(session: Session, { toRevision = '0', dryRun = false }: UndoOptions): Promise<number> {
  // As in `kubectl rollout undo`, 0 stands for the previous one.
  const wanted = flagValue('--to-revision', integer(0), [toRevision]);
  const seen = await readHistory(session);
  const target = wanted ? findRevision(seen, wanted) : seen.revisions.at(-2);
  if (!target)
    throw new Error(`there is nothing to undo: no revision of ${session.name} before the present one is kept`);

  const application = await session.read();
  const applier = applierOf(application);
  if (applier)
    warn(
      `${session.name} is managed by ${applier}, whose next apply can put the change back: correct its manifest too`,
    );

  const [before, after] = [presentOf(seen), presentOf(await restore(session, seen, target, dryRun))];
  const changed = after.revision !== before.revision;
  const recordOnly = !changed && !jsonEqual(before.platformDefaults, after.platformDefaults);
  const paths = changed ? after.paths : [];
  const done = changed
    ? `rolled back to revision ${target.revision}, as revision ${after.revision}: ${paths.join(', ')}`
    : `has the spec of revision ${target.revision} already${recordOnly ? ', and now its platform defaults too' : ''}`;
  if (dryRun) session.print(formatDiff(before.spec, after.spec));
  const report = {
    result: changed || recordOnly ? 'restored' : 'unchanged',
    dryRun,
    restored: target.revision,
    revision: after.revision,
    paths,
  };
  return session.finish(dryRun ? `${done} (dry run)` : done, report, { application });
}

/**
 * Writes only to a version that has the spec that was seen. That also settles an attempt whose answer was lost: it
 * shows in the next read, or it makes the next attempt conflict.
 */
async function restore(session: Session, seen: History, target: ShownRevision, dryRun: boolean): Promise<History> {
  const { api, ref, name } = session;
  const lookAgain = `see "${session.suggest('history')}"`;
  const inDoubt = (cause: Error): Error =>
    new Error(oneLine(`${hostMessageOf(cause)}. The undo may or may not be stored: ${lookAgain}`), { cause });
  let [latest, conflicts, failures] = [seen, 0, 0];
  for (;;) {
    try {
      return session.found(await api.restore(ref, target.revision, latest.metadata, dryRun));
    } catch (cause) {
      if (isAccessDenied(cause)) {
        throw new Error(
          oneLine(
            `${hostMessageOf(cause)}. An undo needs "create" on the history subresource, which an operator can grant`,
          ),
          { cause },
        );
      }
      if (hostAnswered(cause, 409) && !isRefusal(cause)) {
        if (++conflicts === MAX_CONFLICTS) throw cause;
      } else if (!isPassing(cause)) {
        throw cause;
      } else if (++failures < MAX_ATTEMPTS) {
        await pauseAfter(cause, api.signal);
      } else {
        throw inDoubt(cause as Error);
      }
    }

    latest = await readHistory(session).catch((cause: Error) => {
      throw failures ? inDoubt(cause) : cause;
    });
    if (latest.metadata.uid !== seen.metadata.uid) throw new Error(`${name} has been replaced, so nothing was undone`);
    const { revision, spec, user = 'somebody' } = presentOf(latest);
    if (revision === presentOf(seen).revision && jsonEqual(spec, presentOf(seen).spec)) continue;
    if (jsonEqual(spec, target.spec)) return latest;
    throw new Error(
      oneLine(`${user} has changed ${name} meanwhile, and revision ${revision} was left as it is: ${lookAgain}`),
    );
  }
}
