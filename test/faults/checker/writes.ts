import { isDeepStrictEqual } from 'node:util';
import { isWrite, outcomeOf, type Operation, type Pool, type Violation } from './history.js';
import type { Step, Truth } from './truth.js';

type Content = Pick<Pool, 'tokens' | 'notes' | 'color'>;

/** What a write makes of the version before it, or `undefined` if it may not follow that version. */
function effectOf({ verb, token, note, color, basedOn }: Operation, previous?: Pool): Content | undefined {
  const { tokens = [], notes = {} } = previous ?? {};
  const kept = { tokens, notes, color: color ?? previous?.color };
  if (verb === 'create') return previous ? undefined : { ...kept, tokens: [token] };
  if (!previous && verb !== 'apply') return undefined;
  if (verb === 'merge' || verb === 'apply') return { ...kept, notes: { ...notes, [note!]: token } };
  if (verb === 'overwrite') return { ...kept, tokens: [token], notes: {} };
  if (verb === 'update' && basedOn !== previous?.version) return undefined;
  return { ...kept, tokens: [...tokens, token] };
}

/** Each stored version comes from one request that was not refused, and each acknowledged request made one. */
export function* checkEdits(truth: Truth, operations: Operation[]): Generator<Violation> {
  const edits = operations.filter((operation) => isWrite(operation) && !['delete', 'refresh'].includes(operation.verb));
  const byToken = new Map(edits.map((operation) => [operation.token, operation]));
  const stored = new Map<string, Pool>();
  for (const { pool, previous, isRefresh } of truth.steps) {
    if (!pool || isRefresh) continue;
    const operation = byToken.get(pool.stamp);
    const evidence = { operation, previous, pool };
    if (operation?.name !== pool.name) {
      yield { property: 'lost', message: 'a version was stored that nobody wrote', evidence };
      continue;
    }
    if (stored.has(pool.stamp)) {
      yield { property: 'twice', message: 'a write was stored twice', evidence };
      continue;
    }
    stored.set(pool.stamp, pool);
    if (outcomeOf(operation) === 'refused') {
      yield { property: 'twice', message: 'a write was stored, and its caller was told that it was not', evidence };
    }
    const { tokens, notes, color } = pool;
    if (!isDeepStrictEqual({ tokens, notes, color }, effectOf(operation, previous))) {
      yield { property: 'lost', message: 'a write did not build on the version before it', evidence };
    }
  }
  for (const operation of edits.filter((edit) => outcomeOf(edit) === 'acknowledged')) {
    const pool = stored.get(operation.token);
    if (pool && isDeepStrictEqual(pool, operation.pool)) continue;
    yield {
      property: 'lost',
      message: 'an acknowledged write was not stored as answered',
      evidence: { operation, pool },
    };
  }
}

/** A delete carries no token, so it is matched with a removal by UID and by when it ran. */
export function* checkDeletes(truth: Truth, operations: Operation[]): Generator<Violation> {
  const removals = new Set(truth.steps.filter(({ pool }) => !pool));
  const deletes = operations.filter(({ verb }) => verb === 'delete');
  const claim = ({ name, floor }: Operation, fits: (removal: Step) => boolean) => {
    const removal = [...removals].find((step) => step.name === name && step.version > floor && fits(step));
    return removal && removals.delete(removal);
  };
  for (const operation of deletes.filter((one) => outcomeOf(one) === 'acknowledged')) {
    const { deletedUid, ceiling } = operation;
    if (claim(operation, ({ previous, version }) => previous?.uid === deletedUid && version <= ceiling)) continue;
    yield { property: 'lost', message: 'an acknowledged delete removed nothing', evidence: { operation } };
  }
  // It may land after its answer, but only on a version that existed by then. The first to end has the least choice.
  const uncertain = deletes.filter((one) => outcomeOf(one) === 'uncertain').sort((a, b) => a.ceiling - b.ceiling);
  for (const operation of uncertain) claim(operation, ({ previous }) => previous!.version <= operation.ceiling);
  for (const removal of removals) {
    yield { property: 'twice', message: 'an object was removed by a refused or a repeated delete', evidence: removal };
  }
}
