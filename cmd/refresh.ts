import { setMaxListeners } from 'node:events';
import { DEFAULTS_SUBRESOURCE } from '../apis/apps/release.js';
import { unlessAborted } from '../client/concurrency/deadline.js';
import { HostFailure } from '../client/errors.js';
import { findCredentials, hostMessageOf, verifiedClient, type ClusterOptions } from '../diagnostics/cluster-reads.js';
import { counted } from '../diagnostics/doctor/checks/finding.js';
import { requireNamespace, unusedPathWarnings } from '../diagnostics/selection.js';
import { ApplicationsApi, type Listener } from './applications/api.js';
import { withRetries } from './applications/retries.js';
import { flagValue } from './flag-value.js';
import { onceEach, write } from './output.js';
import { formatJson, formatPlan, formatSummary, type Result } from './refresh-report.js';
import { confirm } from './refresh/confirm.js';
import { pathsOf } from './refresh/fields.js';
import { isFailure } from './refresh/outcome.js';
import { makePlan, stepsTo, type Plan } from './refresh/plan.js';
import { initialOutcomes, rollOut, type Outcomes } from './refresh/rollout.js';
import { survey } from './refresh/survey.js';
import { parseSelection, type SelectorOptions } from './selectors.js';
import { integer, wait } from './serve/flag-types.js';
import { oneLine } from './table.js';

export interface RefreshOptions extends ClusterOptions, SelectorOptions {
  output: 'table' | 'json';
  dryRun?: boolean;
  yes?: boolean;
  maxUnavailable: string;
  timeout: string;
  includeNotReady?: boolean;
  removeWithdrawn?: boolean;
}

const EXIT_CODES: Record<Result, number> = { done: 0, 'dry-run': 0, declined: 0, failed: 1, interrupted: 130 };

/** Resolves to the exit code. */
export async function runRefresh(args: string[], options: RefreshOptions): Promise<number> {
  const { output, dryRun, yes, includeNotReady = false } = options;
  const maxUnavailable = flagValue('--max-unavailable', integer(1), [options.maxUnavailable]);
  const timeout = flagValue('--timeout', wait('1s'), [options.timeout]);
  const signal = interruption();
  const print = (lines: string[]): void => write(output === 'json' ? process.stderr : process.stdout, lines);
  const progress = (line: string): void => write(process.stderr, [oneLine(line)]);

  const planning = prepare(args, options, { signal, warn: onceEach((text) => progress(`Warning: ${text}`)) });
  const prepared = await unlessAborted(planning, signal, () => new Error('interrupted')).catch((cause: unknown) => {
    if (!signal.aborted) throw cause instanceof HostFailure ? new Error(hostMessageOf(cause), { cause }) : cause;
  });
  if (!prepared) {
    progress('Interrupted before there was a plan. Nothing was changed.');
    return EXIT_CODES.interrupted;
  }
  const { api, plan } = prepared;
  const end = (result: Result, outcomes: Outcomes): number => {
    print(formatSummary(result, outcomes));
    if (output === 'json') write(process.stdout, [formatJson(result, plan, outcomes)]);
    return EXIT_CODES[result];
  };

  print(formatPlan(plan, maxUnavailable));
  if (dryRun) return end('dry-run', initialOutcomes(plan));
  const writes = stepsTo('refresh', plan).length;
  if (writes && !yes && !(await confirm(`Refresh ${counted(writes, 'application')}?`, signal))) {
    return end(signal.aborted ? 'interrupted' : 'declined', initialOutcomes(plan));
  }
  const outcomes = await rollOut(api, plan, { maxUnavailable, timeout, includeNotReady, progress });
  if (signal.aborted) return end('interrupted', outcomes);
  return end([...outcomes.values()].some(isFailure) ? 'failed' : 'done', outcomes);
}

async function prepare(
  args: string[],
  options: RefreshOptions,
  listener: Listener,
): Promise<{ api: ApplicationsApi; plan: Plan }> {
  const credentials = await findCredentials(options);
  const selection = parseSelection(args, options, credentials.namespace || 'default');
  const { namespace, targets, paths } = selection;
  if (!namespace && targets.some(({ name }) => name))
    throw new Error('a name needs --namespace, and cannot go with --all-namespaces');
  const host = await verifiedClient(credentials);
  await withRetries(listener.signal, () => requireNamespace(host, namespace));
  const api = await ApplicationsApi.discover(host, listener);
  api.requireSubresource(DEFAULTS_SUBRESOURCE, 'drift works with those too');

  const surveyed = await survey(api, selection, listener.warn);
  if (!surveyed.length)
    listener.warn(`no application is selected in ${namespace ? `the namespace ${namespace}` : 'any namespace'}`);
  else unusedPathWarnings(paths, new Set(surveyed.flatMap(({ fields }) => pathsOf(fields)))).forEach(listener.warn);
  const { includeNotReady = false, removeWithdrawn = false } = options;
  return { api, plan: await makePlan(api, surveyed, { paths, includeNotReady, removeWithdrawn }) };
}

/** Aborts on Ctrl-C, or when a CI job is cancelled. The handler stays, since under npm one Ctrl-C arrives twice. */
function interruption(): AbortSignal {
  const controller = new AbortController();
  // Each application under way listens to it.
  setMaxListeners(0, controller.signal);
  for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => controller.abort());
  return controller.signal;
}
