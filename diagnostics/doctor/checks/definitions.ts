import { APPS_GROUP } from '../../../apis/apps/release.js';
import type { ApplicationDefinition } from '../../../apis/cozystack/types.js';
import { HostFailure } from '../../../client/errors.js';
import {
  CREATE_DEFAULTS,
  PRINTER_COLUMNS,
  REFERENCES,
  SELECTABLE_FIELDS,
  SHORT_NAMES,
  type Definition,
} from '../../../registry/apps/definitions/definition.js';
import { RELEASE_ANNOTATIONS } from '../../../registry/apps/definitions/release-settings.js';
import type { DefinitionProblem } from '../../../registry/apps/definitions/resolver.js';
import { configurationProblem } from '../../../registry/apps/names.js';
import type { DoctorContext } from './context.js';
import { couldNotAsk, counted, problemsOrOk, severity, type CheckResult, type Problem } from './finding.js';

type ReleaseField = keyof NonNullable<NonNullable<ApplicationDefinition['spec']>['release']>;

/** A record and not a list, so that the compiler reports a field that the type gains or loses. */
const RELEASE_FIELDS: Record<ReleaseField, true> = {
  prefix: true,
  labels: true,
  chartRef: true,
  waitStrategy: true,
  healthCheckExprs: true,
};
const ANNOTATIONS: string[] = [
  CREATE_DEFAULTS,
  PRINTER_COLUMNS,
  REFERENCES,
  SELECTABLE_FIELDS,
  SHORT_NAMES,
  ...Object.values(RELEASE_ANNOTATIONS),
];
const SETTING_ANNOTATION = /^(release|apps)\.cozystack\.io\//;

/** Checks that each ApplicationDefinition can be served, and has no setting that the server would ignore. */
export function checkDefinitions({ resolved, features }: DoctorContext): CheckResult[] {
  if (resolved instanceof HostFailure) return [couldNotAsk('ApplicationDefinitions', resolved)];
  if (!features.groups.includes(APPS_GROUP)) return [];
  const { sources, served, problems } = resolved;
  const all = [
    ...problems.map((problem) => resolverProblem(problem, served)),
    ...served.flatMap(impossibleNames),
    ...sources.flatMap(unknownSettings),
  ];
  return problemsOrOk(all, counted(served.length, 'definition'), 'all served, with every setting known');
}

function about({ metadata: { name } }: ApplicationDefinition): Pick<Problem, 'cause' | 'subject' | 'cure'> {
  return {
    cause: 'invalid',
    subject: `ApplicationDefinition ${name}`,
    cure: `kubectl edit applicationdefinition ${name}`,
  };
}

function resolverProblem({ source, reason, message }: DefinitionProblem, served: readonly Definition[]): Problem {
  if (reason === 'Conflict') {
    const isStillServed = served.some(({ plural }) => plural === source.spec?.application?.plural);
    return { status: severity(!isStillServed), ...about(source), message, cure: 'delete or rename one of the two' };
  }
  const definition = served.find((one) => one.source === source);
  const refuses =
    reason === 'Broken' || definition?.nameRule instanceof Error || !!definition?.schemaRules.problems.length;
  return { status: severity(refuses), ...about(source), message };
}

/** Skips a name rule that cannot be parsed, which the resolver has reported already. */
function impossibleNames(definition: Definition): Problem[] {
  const message = definition.nameRule instanceof Error ? undefined : configurationProblem(definition);
  return message ? [{ status: 'failed', ...about(definition.source), message }] : [];
}

function unknownSettings(source: ApplicationDefinition): Problem[] {
  const fields = Object.keys(source.spec?.release ?? {}).filter((key) => !Object.hasOwn(RELEASE_FIELDS, key));
  const annotations = Object.keys(source.metadata.annotations ?? {}).filter(
    (key) => SETTING_ANNOTATION.test(key) && !ANNOTATIONS.includes(key),
  );
  const unknown = [...fields.map((key) => `spec.release.${key}`), ...annotations];
  if (unknown.length === 0) return [];
  const message = `this server does not know, and so ignores, ${unknown.join(', ')}`;
  const cure = "check the spelling; if a newer Cozystack has added it, upgrade this server or keep to Cozystack's own";
  return [{ status: 'warning', ...about(source), message, cure }];
}
