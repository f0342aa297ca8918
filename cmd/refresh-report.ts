import { stringify } from '../apis/meta/json.js';
import { counted } from '../diagnostics/doctor/checks/finding.js';
import { describeApplication } from '../diagnostics/selection.js';
import type { Outcome } from './refresh/outcome.js';
import { stepsTo, type Plan } from './refresh/plan.js';
import type { Outcomes } from './refresh/rollout.js';
import { formatTable, oneLine, valueCell } from './table.js';

export type Result = 'done' | 'dry-run' | 'declined' | 'failed' | 'interrupted';

const PLAN_LABELS = { skip: 'Skip', wait: 'Wait for' };

const OUTCOME_LABELS: Record<Outcome['outcome'], string> = {
  ready: 'Ready',
  skipped: 'skipped',
  failed: 'failed',
  'timed-out': 'timed out',
  interrupted: 'under way',
  pending: 'not started',
};

const HOW_TO_GO_ON = [
  'Running this again skips what has failed, and gives the same values to the rest.',
  'If those are at fault, correct the Secret first, and add --include-not-ready to mend what has failed.',
];

export function formatPlan(plan: Plan, maxUnavailable: number): string[] {
  const { selected, steps, left } = plan;
  const refreshed = stepsTo('refresh', plan);
  const rows = refreshed.flatMap(({ ref: { namespace, kind, name }, changes }) =>
    changes.map(({ path, stored, current }) => [namespace, kind, name, path, valueCell(stored), valueCell(current)]),
  );
  const notes = steps.flatMap(({ ref, action, why }) =>
    action === 'refresh' ? [] : oneLine(`${PLAN_LABELS[action]} ${describeApplication(ref)}: ${why}`),
  );
  if (left.others) {
    notes.push(
      `--path would also take ${counted(left.others, 'field')} whose state is missing, schema-default or unrecorded.`,
    );
  }
  if (left.withdrawn) {
    notes.push(
      `The platform has withdrawn its default for ${counted(left.withdrawn, 'field')}. Only --remove-withdrawn removes such a value.`,
    );
  }
  const total = counted(selected, 'application');
  return [
    ...(rows.length ? [...formatTable([['NAMESPACE', 'KIND', 'NAME', 'FIELD', 'OLD', 'NEW'], ...rows]), ''] : []),
    ...notes,
    refreshed.length
      ? `${refreshed.length} of ${total} to refresh, ${maxUnavailable} at a time.`
      : `Nothing to refresh in ${total}.`,
  ];
}

/** Where the run ended, and how to go on. */
export function formatSummary(result: Result, outcomes: Outcomes): string[] {
  if (result === 'dry-run' || result === 'declined') return ['Nothing was changed.'];
  if (!outcomes.size) return [];
  const all = [...outcomes];
  const counts = Object.entries(OUTCOME_LABELS).flatMap(([wanted, label]) => {
    const { length } = all.filter(([, { outcome }]) => outcome === wanted);
    return length ? `${length} ${label}` : [];
  });
  const unfinished = all.filter(([, { outcome }]) => ['failed', 'timed-out', 'interrupted'].includes(outcome));
  const heading = { done: 'Done', failed: 'Stopped', interrupted: 'Interrupted' }[result];
  return [
    '',
    `${heading}: ${counts.join(', ')}.`,
    ...unfinished.map(([{ ref }, { message }]) => oneLine(`${describeApplication(ref)}: ${message}`)),
    ...(result === 'failed' ? HOW_TO_GO_ON : []),
    ...(result === 'interrupted'
      ? ['Run this again to go on from here. Read its plan first: it skips one that has failed meanwhile, and goes on.']
      : []),
  ];
}

export function formatJson(result: Result, { selected, left }: Plan, outcomes: Outcomes): string {
  const applications = [...outcomes].map(([{ ref, changes, action }, outcome]) => ({
    ...ref,
    fields: changes,
    action,
    ...outcome,
  }));
  return stringify({ result, selected, left, applications });
}
