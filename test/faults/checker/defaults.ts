import { isWrite, type Operation, type Violation } from './history.js';
import type { Truth } from './truth.js';

/** A pool starts with the whole of what the Secret held during its create, and only a refresh moves it on. */
export function* checkDefaults(truth: Truth, operations: Operation[]): Generator<Violation> {
  const byToken = new Map(operations.filter(isWrite).map((operation) => [operation.token, operation]));
  for (const { pool, previous, version, isRefresh } of truth.steps) {
    if (!pool) continue;
    const operation = isRefresh ? undefined : byToken.get(pool.stamp);
    const violation = (message: string): Violation => {
      return { property: 'defaults', message, evidence: { operation, previous, pool } };
    };
    if (!pool.image) {
      yield violation('a pool lacks its platform defaults, or has a mixture of them');
    } else if (!previous) {
      const { floor = 0, ceiling = version } = operation ?? {};
      if (truth.secretHeld(pool.image, floor, Math.min(ceiling, version))) continue;
      yield violation('a pool was created with values that the Secret did not hold at the time');
    } else if (!isRefresh) {
      if (pool.image !== previous.image) yield violation('a write that is no refresh moved the platform defaults');
    } else if (!truth.secretHeld(pool.image, truth.firstHeld(previous.image), version)) {
      yield violation('a refresh took a pool to values that the Secret has not held since the ones that it had');
    }
  }
}
