import { applicationKindOf } from '../../../apis/apps/release.js';
import type { HelmRelease } from '../../../apis/helm/types.js';
import type { HostClient } from '../../../client/client.js';
import { dropNulls } from '../../../openapi/nulls.js';
import type { Definition } from '../../../registry/apps/definitions/definition.js';
import { rulesForKind } from '../../../registry/apps/kinds/kind-rules.js';
import { toApplication } from '../../../registry/apps/mapping.js';
import { RuleFailure } from '../../../registry/apps/platform-defaults/fill.js';
import { fillFor, readClusterValues } from '../../../registry/apps/platform-defaults/source.js';
import { UnreadableValues } from '../../../registry/apps/platform-defaults/values.js';
import { applicationReleases, readTimeout } from '../../cluster-reads.js';
import { couldNotAsk, counted, problemsOrOk, type Finding, type Problem } from './finding.js';
import { specErrors } from './spec-errors.js';
import { VALUES_SUBJECT } from './values.js';

const MAX_NAMED = 3;
const MAX_NULLS_NAMED = 10;

interface Tally {
  total: number;
  invalid: number;
  examples: string[];
  /** One for each application in which a null hides a default. */
  nulls: Problem[];
}

/** Whether a new pool would get anything from the platform. It names the fields, and never their values. */
export async function checkPoolDefaults(host: HostClient, definitions: readonly Definition[]): Promise<Finding[]> {
  const check = 'pool-defaults';
  const pools = definitions.filter(({ kind }) => rulesForKind(kind).platformDefaults);
  if (pools.length === 0) return [];
  try {
    const cluster = await readClusterValues(host, readTimeout());
    return pools.map((definition) => {
      const subject = definition.kind;
      const { paths } = fillFor(definition, undefined, cluster);
      if (paths.length) return { check, status: 'ok', subject, message: `the platform fills ${paths.join(', ')}` };
      const message = "the platform supplies no defaults, so new pools get the schema's images";
      const cure = `to choose them, set _cluster.worker-image in the ${VALUES_SUBJECT}`;
      return { check, status: 'warning', cause: 'absent', subject, message, cure };
    });
  } catch (error) {
    // The check of the values reports these.
    if (error instanceof UnreadableValues || error instanceof RuleFailure) return [];
    return [{ check, ...couldNotAsk(VALUES_SUBJECT, error) }];
  }
}

/** Only ever a warning: a stored value is not judged again until a write changes it. */
export async function checkApplications(host: HostClient, definitions: readonly Definition[]): Promise<Finding[]> {
  const check = 'applications';
  const byKind = new Map(definitions.map((definition) => [definition.kind, definition]));
  const tallies = new Map<string, Tally>();
  try {
    for await (const release of applicationReleases(host)) {
      const kind = applicationKindOf(release) ?? '';
      const tally = tallies.get(kind) ?? { total: 0, invalid: 0, examples: [], nulls: [] };
      tallies.set(kind, tally);
      count(tally, byKind.get(kind), release);
    }
  } catch (error) {
    return [{ check, ...couldNotAsk('stored applications', error) }];
  }
  const problems = [...tallies].flatMap(([kind, tally]) =>
    byKind.has(kind) ? [...invalid(kind, tally), ...tally.nulls] : orphaned(kind, tally),
  );
  const total = [...tallies.values()].reduce((sum, tally) => sum + tally.total, 0);
  return problemsOrOk(check, problems, counted(total, 'stored application'), 'none fails its schema');
}

function count(tally: Tally, definition: Definition | undefined, release: HelmRelease): void {
  tally.total++;
  if (!definition) return;
  const { metadata, spec } = toApplication(definition, release);
  const place = `${metadata.namespace}/${metadata.name}`;
  const { dropped } = dropNulls(definition.schema, spec ?? {});
  if (dropped.length) tally.nulls.push(holdsNulls(`${definition.kind} ${place}`, dropped));
  const fields = [...new Set(specErrors(definition, spec).map(({ field }) => field))];
  if (fields.length === 0 || ++tally.invalid > MAX_NAMED) return;
  tally.examples.push(`${place} (${some(fields, fields.length)})`);
}

function invalid(kind: string, { total, invalid: failing, examples }: Tally): Problem[] {
  if (failing === 0) return [];
  const message = `the schema refuses ${failing} of ${total}: ${some(examples, failing)}`;
  const cure = 'correct those fields; until then they can be read and edited, but not created again as they are';
  return [{ status: 'warning', cause: 'invalid', subject: kind, message, cure }];
}

function holdsNulls(subject: string, paths: readonly string[]): Problem {
  const fields = paths.map((path) => `spec.${path}`);
  const message = `a stored null makes Helm drop the chart's default of ${some(fields, fields.length, MAX_NULLS_NAMED)}`;
  const cure = 'set each to the value that should run, or remove it to get the default; either starts a Helm upgrade';
  return { status: 'warning', cause: 'invalid', subject, message, cure };
}

function orphaned(kind: string, { total }: Tally): Problem[] {
  const message = `no definition serves this kind, which hides ${counted(total, 'HelmRelease')}`;
  const cure = 'restore the ApplicationDefinition, or delete those releases';
  return [{ status: 'warning', cause: 'absent', subject: kind || 'no kind label', message, cure }];
}

function some(names: readonly string[], total: number, limit = MAX_NAMED): string {
  return names.slice(0, limit).join(', ') + (total > limit ? ` and ${total - limit} more` : '');
}
