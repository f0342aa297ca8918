import { EVENTS } from '../apis/meta/builtin-types.js';
import { formatLabelSelector } from '../apis/meta/label-selector.js';
import { findCondition, type KubeObject } from '../apis/meta/types.js';
import { HostFailure } from '../client/errors.js';
import { HostResource } from '../client/resource.js';
import { hostMessageOf, readTimeout } from '../diagnostics/cluster-reads.js';
import { requireNamespace, selectKinds } from '../diagnostics/selection.js';
import type { Application } from '../registry/apps/mapping.js';
import { failureOf, readinessOf, reasonOf } from './applications/readiness.js';
import { isAccessDenied } from './applications/retries.js';
import { write } from './output.js';
import { exitCodeOf, warn, type Session, type SessionOptions } from './session.js';
import { formatStatus, formatSummaries, type State, type StatusReport } from './status-report.js';

const RECENT_EVENTS = 10;

const STATES = {
  ready: 'Ready',
  upgrading: 'Progressing',
  failed: 'Failed',
  suspended: 'Suspended',
  deleting: 'Terminating',
} as const;

type Event = KubeObject & { type?: string; reason?: string; message?: string; lastTimestamp?: string };

export async function status(session: Session, { wait }: SessionOptions): Promise<number> {
  if (!wait && !session.selection.targets.some(({ name }) => name)) return listAll(session);
  const read = await session.read();
  const { application, verdict } = wait ? await session.wait({ application: read }) : { application: read };
  if (verdict?.outcome === 'deleted') {
    session.print([], { ...session.ref, wait: verdict });
  } else {
    const report = await reportOn(session, application);
    session.print([...(wait ? [''] : []), ...formatStatus(report)], { ...report, wait: verdict });
  }
  return exitCodeOf(verdict);
}

async function listAll(session: Session): Promise<number> {
  const { api, host, selection } = session;
  const { namespace, labels } = selection;
  const kinds = [...selectKinds(selection, api.kinds).keys()].map(({ kind }) => kind);
  const all = await api.summaries(namespace, formatLabelSelector(labels));
  const items = all.filter(({ application }) => kinds.includes(application.kind));
  if (!items.length) {
    await requireNamespace(host, namespace);
    write(process.stderr, [`No applications found in ${namespace ? `the namespace ${namespace}` : 'any namespace'}.`]);
  }
  session.print(items.length ? formatSummaries(items, !namespace) : [], { apiVersion: 'v1', kind: 'List', items });
  return 0;
}

async function reportOn(session: Session, application: Application): Promise<StatusReport> {
  const [ready, stalled, workloads] = ['Ready', 'Stalled', 'WorkloadsReady'].map((type) =>
    findCondition(application, type),
  );
  const readiness = readinessOf(application).state;
  const state = readiness === 'failed' && stalled?.status === 'True' ? 'Stalled' : STATES[readiness];
  // While Flux tries again, Ready says only that.
  const cause = (readiness === 'failed' && failureOf(application)) || ready;
  return {
    ...session.ref,
    state,
    ready: ready?.status ?? 'Unknown',
    reason: cause?.reason,
    message: cause?.message ?? reasonOf(cause),
    stalled: state === 'Stalled' ? reasonOf(stalled) : undefined,
    version: application.status?.version,
    workloads: workloads && { ready: workloads.status, message: workloads.message },
    events: await recentEvents(session, application),
    next: nextSteps(session, state, application.metadata.generation !== 1),
  };
}

/** Oldest first. The status is worth showing without them. */
async function recentEvents({ host, ref }: Session, { metadata }: Application): Promise<StatusReport['events']> {
  // The HelmRelease has the same UID, and Events of its own.
  const fieldSelector = `involvedObject.uid=${metadata.uid},involvedObject.kind=${ref.kind}`;
  try {
    const events = new HostResource<Event>(host, EVENTS);
    const { items } = await events.list(ref.namespace, { query: { fieldSelector }, signal: readTimeout() });
    return items
      .map(({ type = '', reason = '', message = '', lastTimestamp, metadata }) => {
        return { time: lastTimestamp ?? metadata.creationTimestamp ?? '', type, reason, message };
      })
      .sort((a, b) => Date.parse(a.time) - Date.parse(b.time))
      .slice(-RECENT_EVENTS);
  } catch (error) {
    if (!(error instanceof HostFailure)) throw error;
    if (!isAccessDenied(error)) warn(`cannot read its Events: ${hostMessageOf(error)}`);
    return undefined;
  }
}

function nextSteps(session: Session, state: State, wasEdited: boolean): StatusReport['next'] {
  const step = (to: string, command: string, ...flags: string[]): StatusReport['next'][number] => ({
    to,
    run: session.suggest(command, ...flags),
  });
  switch (state) {
    case 'Failed':
    case 'Stalled':
      return [
        ...(wasEdited
          ? [step('see what changed', 'history', '--diff'), step('take the last change back', 'undo', '--wait')]
          : []),
        step('try again as it is', 'retry', '--wait'),
      ];
    case 'Progressing':
      return [step('follow it', 'status', '--wait')];
    case 'Suspended':
      return [step('resume it, as an operator', 'resume')];
    default:
      return [];
  }
}
