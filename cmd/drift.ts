import { stringify } from '../apis/meta/json.js';
import type { HostClient } from '../client/client.js';
import { hostAnswered, HostFailure } from '../client/errors.js';
import {
  findCredentials,
  hostMessageOf,
  readDefinitions,
  readTimeout,
  VALUES_SUBJECT,
  verifiedClient,
  type ClusterOptions,
} from '../diagnostics/cluster-reads.js';
import { counted } from '../diagnostics/doctor/checks/finding.js';
import { likelyMistakes } from '../diagnostics/doctor/checks/values/check.js';
import { defaultsOf, findDrift, type DriftQuery, type DriftReport } from '../diagnostics/drift.js';
import { describeApplication, requireNamespace, selectKinds } from '../diagnostics/selection.js';
import {
  APPLICATION_DEFAULTS_KEY,
  PlatformValues,
  readPlatformValues,
  UnreadableValues,
  VALUES_KEY,
} from '../registry/apps/platform-defaults/values.js';
import { flagValue } from './flag-value.js';
import { parseSelection, type SelectorOptions } from './selectors.js';
import { boolean } from './serve/flag-types.js';
import { readFlags } from './serve/parse-flags.js';
import { formatTable, oneLine, valueCell } from './table.js';
import { readValuesFiles, type StandIns } from './values-files.js';

export interface DriftOptions extends ClusterOptions, SelectorOptions {
  output: 'table' | 'json';
  exitCode?: boolean;
  values?: string[];
  applicationDefaults?: string[];
}

/** Resolves to the exit code. Drift makes it 1 only with `--exit-code`. */
export async function runDrift(args: string[], options: DriftOptions): Promise<number> {
  const report = await reportOn(args, options).catch((cause: unknown) => {
    if (!(cause instanceof HostFailure)) throw cause;
    const advice = hostAnswered(cause, 403) ? '; drift is for operators, and tenants can run "refresh --dry-run"' : '';
    throw new Error(hostMessageOf(cause) + advice, { cause });
  });
  process.stdout.write(`${options.output === 'json' ? stringify(report) : format(report)}\n`);
  return options.exitCode && report.applications.length ? 1 : 0;
}

async function reportOn(args: string[], options: DriftOptions): Promise<DriftReport> {
  const selection = parseSelection(args, options, '');
  const applicationDefaults = flagValue('--application-defaults', boolean, options.applicationDefaults ?? ['true']);
  const host = await verifiedClient(await findCredentials(options));
  await requireNamespace(host, selection.namespace);
  const { served } = await readDefinitions(host, readFlags({}, {}));
  const standIns = await readValuesFiles(
    options.values ?? [],
    served.map(({ plural }) => plural),
  );
  const warn = (text: string): void => void process.stderr.write(`Warning: ${oneLine(text)}\n`);
  const query = { selection, served, applicationDefaults, warn, values: await valuesWith(host, standIns) };
  try {
    // An unreadable values.yaml is an error even where no selected application needs it.
    void query.values.cluster;
    if (options.values) checkPreview(query, standIns);
    return await findDrift(host, query);
  } catch (cause) {
    if (!(cause instanceof UnreadableValues)) throw cause;
    const source = standIns.sources[cause.key] ?? `${cause.key} of the ${VALUES_SUBJECT}`;
    throw new Error(`${source} cannot be used: ${cause.message}`, { cause });
  }
}

async function valuesWith(host: HostClient, { data }: StandIns): Promise<PlatformValues> {
  if (VALUES_KEY in data && APPLICATION_DEFAULTS_KEY in data) return new PlatformValues(data);
  const live = await readPlatformValues(host, readTimeout());
  // With no Secret the platform sets nothing, while a Secret without values.yaml is an error.
  return new PlatformValues({ ...(live.data ?? { [VALUES_KEY]: btoa('{}') }), ...data });
}

/** A mistake in a file shows before the file is applied, also for a kind that has no applications yet. */
function checkPreview(query: DriftQuery, { sources }: StandIns): void {
  const { selection, served, values, applicationDefaults, warn } = query;
  for (const definition of selectKinds(selection, served).keys()) {
    if (definition.errors.length) continue;
    const today = defaultsOf(definition, values, query);
    const refused = today.refusedPaths(definition.defaultRules.flatMap(({ name, from }) => (from ? name : [])));
    if (refused.length)
      throw new UnreadableValues(`the schema of ${definition.kind} refuses the default for ${refused.join(', ')}`);
  }
  const source = sources[APPLICATION_DEFAULTS_KEY];
  if (source && !applicationDefaults) {
    warn(`${source}: ${APPLICATION_DEFAULTS_KEY} is ignored, since --application-defaults is false`);
  }
  for (const { subject, message } of likelyMistakes(served, values)) warn(`${subject}: ${message}`);
}

function format({ checked, applications, skipped }: DriftReport): string {
  const rows = applications.flatMap(({ namespace, kind, name, fields }) =>
    fields.map((one) => [namespace, kind, name, one.path, one.reason, valueCell(one.stored), valueCell(one.current)]),
  );
  const heading = ['NAMESPACE', 'KIND', 'NAME', 'FIELD', 'REASON', 'STORED', 'CURRENT'];
  return [
    ...(rows.length ? [...formatTable([heading, ...rows]), ''] : []),
    ...skipped.map((one) => oneLine(`Skipped ${describeApplication(one)}: ${one.why}`)),
    `Drift in ${applications.length} of ${counted(checked, 'application')} whose kind has platform defaults.`,
  ].join('\n');
}
