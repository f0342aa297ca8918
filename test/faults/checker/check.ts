import { checkDefaults } from './defaults.js';
import type { History, Violation } from './history.js';
import { checkAnswers } from './reads.js';
import { checkRefreshes } from './refreshes.js';
import { Truth } from './truth.js';
import { checkWatches } from './watches.js';
import { checkDeletes, checkEdits } from './writes.js';

/** Holds what the clients were told against what etcd stored. Pure, and shares no code with the server. */
export function check(history: History): Violation[] {
  const truth = new Truth(history);
  const { operations } = history;
  return [
    ...checkEdits(truth, operations),
    ...checkDeletes(truth, operations),
    ...checkRefreshes(truth, operations),
    ...checkDefaults(truth, operations),
    ...checkAnswers(truth, operations),
    ...checkWatches(truth, history),
  ];
}
