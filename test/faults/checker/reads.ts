import { isDeepStrictEqual } from 'node:util';
import type { Operation, Violation } from './history.js';
import type { Truth } from './truth.js';

/** Every answer that says something about an object was true at some moment while the request ran. */
export function* checkAnswers(truth: Truth, operations: Operation[]): Generator<Violation> {
  for (const operation of operations) {
    if (operation.list) yield* checkList(truth, operation);
    else if (operation.code === 404 || operation.code === 409 || (operation.verb === 'get' && operation.pool)) {
      yield* checkObject(truth, operation);
    }
  }
}

function* checkObject(truth: Truth, operation: Operation): Generator<Violation> {
  const { name, code, reason, pool, floor, ceiling, basedOn, anyVersion } = operation;
  const states = name === undefined ? [] : truth.statesOf(name, pool && anyVersion ? 0 : floor, ceiling);
  const evidence = { operation, versions: states.map((state) => state?.version ?? 'absent') };
  if (code === 404) {
    if (!states.includes(undefined)) yield { property: 'gone', message: 'a 404 for something that existed', evidence };
  } else if (reason === 'AlreadyExists') {
    if (!states.some(Boolean)) yield { property: 'read', message: 'a free name was called taken', evidence };
  } else if (code === 409) {
    const stale = basedOn !== undefined && states.some((state) => state?.version !== basedOn);
    if (!stale) yield { property: 'read', message: 'a conflict that the caller had not caused', evidence };
  } else if (!states.some((state) => isDeepStrictEqual(state, pool))) {
    yield { property: 'read', message: 'a get gave a version that was not current', evidence };
  }
}

function* checkList(truth: Truth, operation: Operation): Generator<Violation> {
  const { version, pools } = operation.list!;
  const expected = truth.stateAt(version, operation.color);
  const evidence = { operation, expected };
  if (expected.some(({ name }) => !pools.some((pool) => pool.name === name))) {
    yield { property: 'gone', message: 'a list left out an object that existed at its version', evidence };
  } else if (!isDeepStrictEqual(pools, expected)) {
    yield { property: 'read', message: 'a list is not the state at its version', evidence };
  }
  if (version < operation.ownWrite) {
    yield { property: 'read', message: 'a list is older than a write that its replica had acknowledged', evidence };
  }
}
