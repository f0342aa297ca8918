import { isDeepStrictEqual } from 'node:util';
import { outcomeOf, type Operation, type Violation } from './history.js';
import type { Step, Truth } from './truth.js';

/** A refresh carries no token, so it is matched with a version by its answer, or else by when it ran. */
export function* checkRefreshes(truth: Truth, operations: Operation[]): Generator<Violation> {
  const refreshes = operations.filter(({ verb }) => verb === 'refresh');
  for (const operation of refreshes) if (operation.refreshed) yield* checkAnswer(truth, operation);

  const steps = truth.steps.filter(({ isRefresh }) => isRefresh);
  for (const { pool, previous } of steps) {
    if (isDeepStrictEqual({ ...pool, version: previous!.version, image: previous!.image }, previous)) continue;
    const evidence = { previous, pool };
    yield { property: 'lost', message: 'a refresh did not build on the version before it', evidence };
  }
  const candidates = refreshes.filter((operation) => outcomeOf(operation) !== 'refused');
  for (const step of unmatched(steps, candidates, (step, operation) => mayHaveMade(truth, operation, step))) {
    yield { property: 'twice', message: 'a pool was moved by a refused or a repeated refresh', evidence: step };
  }
}

/** The answer shows the version that the refresh made or, if there was nothing to take, the one that it found. */
function* checkAnswer(truth: Truth, operation: Operation): Generator<Violation> {
  const { name, floor, ceiling, basedOn } = operation;
  const { uid, version, image } = operation.refreshed!;
  const pool = truth.statesOf(name!, floor, ceiling).find((state) => state?.version === version);
  const step = truth.stepAt(version);
  const evidence = { operation, step };
  if (pool?.uid !== uid || pool.image !== image) {
    yield { property: 'lost', message: 'an acknowledged refresh was not stored as answered', evidence };
  } else if (
    basedOn !== undefined &&
    basedOn !== version &&
    !(step!.isRefresh && basedOn === step!.previous!.version)
  ) {
    yield { property: 'lost', message: 'a refresh ignored its precondition', evidence };
  }
  if (!truth.secretHeld(image, floor, ceiling)) {
    yield { property: 'defaults', message: "an acknowledged refresh left a pool without today's values", evidence };
  }
}

function mayHaveMade(truth: Truth, operation: Operation, { name, version, pool, previous }: Step) {
  const { floor, ceiling, basedOn = previous!.version, refreshed } = operation;
  if (operation.name !== name || version <= floor) return false;
  if (refreshed) return refreshed.version === version;
  // It may land after its answer, but only with what it had read by then.
  const readInTime = basedOn <= ceiling && truth.secretHeld(pool!.image, floor, Math.min(ceiling, version));
  return basedOn === previous!.version && readInTime;
}

/** The steps that are left over when each operation accounts for one step at most: a maximum bipartite matching. */
function unmatched(steps: Step[], operations: Operation[], fits: (step: Step, operation: Operation) => boolean) {
  const stepOf = new Map<Operation, Step>();
  const assign = (step: Step, tried: Set<Operation>): boolean =>
    operations.some((operation) => {
      if (tried.has(operation) || !fits(step, operation)) return false;
      tried.add(operation);
      const rival = stepOf.get(operation);
      if (rival && !assign(rival, tried)) return false;
      stepOf.set(operation, step);
      return true;
    });
  return steps.filter((step) => !assign(step, new Set()));
}
