import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { isWrite, outcomeOf, type Violation } from '../checker/history.js';
import { Truth } from '../checker/truth.js';
import type { Run } from './run.js';

/** Such as `3 (2 get, 1 list)`. */
export function tally(names: string[]) {
  const counts = new Map<string, number>();
  for (const name of names.toSorted()) counts.set(name, (counts.get(name) ?? 0) + 1);
  const parts = [...counts].map(([name, count]) => `${count} ${name}`);
  return parts.length ? `${names.length} (${parts.join(', ')})` : '0';
}

export const storedRefreshes = ({ history }: Run) => new Truth(history).steps.filter(({ isRefresh }) => isRefresh);

export function figuresOf(run: Run, violations: Violation[]) {
  const { operations, commits, secret, sessions } = run.history;
  const stamps = new Set(commits.map(({ pool }) => pool?.stamp));
  const writes = operations.filter(isWrite);
  return {
    operations: tally(operations.map(({ verb }) => verb)),
    answers: tally(operations.map(({ code, retryAfter }) => `×${code || 'none'}${retryAfter ? '+Retry-After' : ''}`)),
    writes: tally(writes.map(outcomeOf)),
    'stored changes': commits.length,
    'stored although uncertain': writes.filter((one) => outcomeOf(one) === 'uncertain' && stamps.has(one.token)).length,
    refreshes: tally(writes.filter(({ verb }) => verb === 'refresh').map(outcomeOf)),
    'stored refreshes': storedRefreshes(run).length,
    'changes of the Secret': secret.length - 1,
    'watch events': tally(sessions.flatMap(({ events }) => events.map(({ type }) => type))),
    'watches ended by 410': sessions.filter(({ expired, from }) => expired && from).length,
    faults: tally(run.faults.map(({ name }) => name)),
    violations: tally(violations.map(({ property }) => property)),
  };
}

export function print(figures: object) {
  for (const [name, value] of Object.entries(figures)) console.log(`      ${name}: ${value}`);
}

/** The first violations in full, and where the whole history has been saved. */
export function explain(run: Run, violations: Violation[]) {
  const file = path.join(fs.mkdtempSync(path.join(os.tmpdir(), 'cozy-apiserver-faults-')), 'history.json');
  fs.writeFileSync(file, JSON.stringify({ violations, ...run }));
  const first = violations.slice(0, 5).map(({ message, evidence }) => `${message}: ${JSON.stringify(evidence)}`);
  return [`${violations.length} violations; the history is in ${file}`, ...first].join('\n');
}
