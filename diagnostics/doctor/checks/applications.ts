import { applicationKindOf, applicationNameOf } from '../../../apis/apps/release.js';
import type { HelmRelease } from '../../../apis/helm/types.js';
import { stringify } from '../../../apis/meta/json.js';
import { objectKey } from '../../../apis/meta/types.js';
import { HostFailure } from '../../../client/errors.js';
import { dropNulls } from '../../../openapi/defaulting/nulls.js';
import type { Definition } from '../../../registry/apps/definitions/definition.js';
import { toApplication } from '../../../registry/apps/mapping.js';
import { formatNames } from '../../../registry/protection/format-names.js';
import { applicationReleases } from '../../cluster-reads.js';
import { examineRelease } from '../../examine-release.js';
import type { DoctorContext } from './context.js';
import { couldNotAsk, counted, problemsOrOk, type CheckResult, type Problem } from './finding.js';

const MAX_NAMED = 3;
const MAX_NULLS_NAMED = 10;
/** A tenant chooses the keys of a map, and so the length of a path. */
const MAX_PATH_SHOWN = 200;
const LARGE_KIB = 512;

/** What was found among the stored applications of one kind. */
interface Tally {
  total: number;
  /** Each application that fails its schema, with the fields that fail. */
  invalid: string[];
  /** Each application whose values are over `LARGE_KIB`. */
  large: string[];
  /** One for each application in which a null hides a default, or that could not be checked. */
  problems: Problem[];
}

/** Checks stored applications against their schemas. It only warns: an update validates just the values it changes. */
export async function checkApplications({ operator, definitions, resolved }: DoctorContext): Promise<CheckResult[]> {
  // Without the definitions, every application would look orphaned.
  if (resolved instanceof HostFailure) return [];
  const byKind = new Map(definitions.map((definition) => [definition.kind, definition]));
  const tallies = new Map<string, Tally>();
  try {
    for await (const release of applicationReleases(operator)) {
      const kind = applicationKindOf(release) ?? '';
      const tally = tallies.get(kind) ?? { total: 0, invalid: [], large: [], problems: [] };
      tallies.set(kind, tally);
      await count(tally, byKind.get(kind), release);
    }
  } catch (error) {
    return [couldNotAsk('stored applications', error)];
  }
  const problems = [...tallies].flatMap(([kind, tally]) =>
    byKind.has(kind)
      ? [...failingSchema(kind, tally), ...largeOnes(kind, tally), ...tally.problems]
      : orphaned(kind, tally),
  );
  const total = [...tallies.values()].reduce((sum, tally) => sum + tally.total, 0);
  return problemsOrOk(problems, counted(total, 'stored application'), 'none fails its schema');
}

async function count(tally: Tally, definition: Definition | undefined, release: HelmRelease): Promise<void> {
  tally.total++;
  if (!definition) return;
  const key = objectKey({ ...release.metadata, name: applicationNameOf(release, definition.prefix) });
  const why = await examineRelease(release, () => examine(tally, definition, release, key));
  if (why) tally.problems.push(notChecked(`${definition.kind} ${key}`, release, why));
}

async function examine(tally: Tally, definition: Definition, release: HelmRelease, key: string): Promise<void> {
  const { spec } = toApplication(definition, release);
  if (Buffer.byteLength(stringify(spec ?? {})) > LARGE_KIB * 1024) tally.large.push(key);
  const { dropped } = dropNulls(definition.schema, spec ?? {});
  if (dropped.length) tally.problems.push(holdsNulls(`${definition.kind} ${key}`, dropped));
  // The errors' messages quote values, so only their fields are shown.
  const fields = [...new Set((await definition.validateSpec(spec)).map(({ field }) => field))];
  if (fields.length) tally.invalid.push(`${key} (${formatPaths(fields, MAX_NAMED)})`);
}

function formatPaths(paths: readonly string[], limit: number): string {
  const shown = paths.map((path) => (path.length > MAX_PATH_SHOWN ? `${path.slice(0, MAX_PATH_SHOWN)}...` : path));
  return formatNames(shown, limit);
}

function notChecked(subject: string, { metadata: { namespace, name } }: HelmRelease, why: string): Problem {
  const cure = `the server may be unable to show or edit it; if so, run kubectl -n ${namespace} edit helmrelease ${name}`;
  return { status: 'warning', cause: 'invalid', subject, message: `was not checked, since ${why}`, cure };
}

function largeOnes(kind: string, { total, large }: Tally): Problem[] {
  if (large.length === 0) return [];
  const message = `the spec is over ${LARGE_KIB} KiB in ${large.length} of ${total}: ${formatNames(large, MAX_NAMED)}`;
  const cure = 'nothing, if that is intended; each replica keeps them all in memory';
  return [{ status: 'warning', cause: 'invalid', subject: kind, message, cure }];
}

function failingSchema(kind: string, { total, invalid }: Tally): Problem[] {
  if (invalid.length === 0) return [];
  const message = `the schema refuses ${invalid.length} of ${total}: ${formatNames(invalid, MAX_NAMED)}`;
  const cure = 'correct those fields; until then they can be read and edited, but not created again as they are';
  return [{ status: 'warning', cause: 'invalid', subject: kind, message, cure }];
}

function holdsNulls(subject: string, paths: readonly string[]): Problem {
  const fields = paths.map((path) => `spec.${path}`);
  const message = `a stored null makes Helm drop the chart's default of ${formatPaths(fields, MAX_NULLS_NAMED)}`;
  const cure = 'set each to the value that should run, or remove it to get the default; either starts a Helm upgrade';
  return { status: 'warning', cause: 'invalid', subject, message, cure };
}

function orphaned(kind: string, { total }: Tally): Problem[] {
  const message = `no definition serves this kind, which hides ${counted(total, 'HelmRelease')}`;
  const cure = 'restore the ApplicationDefinition, or delete those releases';
  return [{ status: 'warning', cause: 'absent', subject: kind || 'no kind label', message, cure }];
}
