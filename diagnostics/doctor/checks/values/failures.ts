/** Tries the platform's Secret on each kind as a create does, to find the kinds that it fails. */
import { getOwn } from '../../../../apis/meta/json.js';
import type { Definition } from '../../../../registry/apps/definitions/definition.js';
import { invalidPaths } from '../../../../registry/apps/platform-defaults/fields.js';
import {
  KindDefaults,
  RuleFailure,
  type DefaultsOptions,
  type Filled,
} from '../../../../registry/apps/platform-defaults/kind-defaults.js';
import {
  APPLICATION_DEFAULTS_KEY,
  showKey,
  UnreadableValues,
  VALUES_KEY,
  type PlatformValues,
} from '../../../../registry/apps/platform-defaults/values.js';
import { formatNames } from '../../../../registry/protection/format-names.js';
import { VALUES_SUBJECT } from '../../../cluster-reads.js';
import { severity, type Problem } from '../finding.js';
import { orUnreadable } from './unreadable.js';
import { createsGet, EVERY_KIND, kindsOf, mistakeAt } from './wording.js';

/** Faults of values.yaml and of the kinds' rules. They fail a kind unless application-defaults.yaml replaces its rules. */
export async function ruleFailures(
  definitions: readonly Definition[],
  values: PlatformValues,
  { applicationDefaults }: DefaultsOptions,
): Promise<Problem[]> {
  const usesFile = applicationDefaults && !(orUnreadable(() => values.applicationDefaults) instanceof UnreadableValues);
  const cluster = orUnreadable(() => values.cluster);
  const kindsByFault = new Map<string, Definition[]>(
    cluster instanceof UnreadableValues ? [[cluster.message, []]] : [],
  );
  const problems: Problem[] = [];
  for (const definition of definitions.filter(({ defaultRules }) => defaultRules.length)) {
    const defaults = orUnreadable(() => new KindDefaults(definition, values, { applicationDefaults: usesFile }));
    if (defaults instanceof KindDefaults) {
      problems.push(...(await fillFailures(definition, defaults)));
    } else if (defaults.key === VALUES_KEY) {
      kindsByFault.set(defaults.message, [...(kindsByFault.get(defaults.message) ?? []), definition]);
    }
  }
  return [...[...kindsByFault].map(([why, affected]) => unreadableValuesKey(why, affected)), ...problems];
}

function unreadableValuesKey(why: string, affected: readonly Definition[]): Problem {
  return {
    status: severity(affected.length > 0),
    cause: 'invalid',
    subject: VALUES_SUBJECT,
    message: `${VALUES_KEY} cannot be used: ${why}${createsGet(kindsOf(affected), 500)}`,
    cure: `correct the key ${VALUES_KEY} of that Secret`,
  };
}

async function fillFailures(definition: Definition, defaults: KindDefaults): Promise<Problem[]> {
  const about = { cause: 'invalid', subject: `defaults of ${definition.kind}` } as const;
  try {
    const refused = await refusedAmong(definition, defaults.fill(undefined));
    const fromRules = refused.filter((path) => !defaults.partialSpecPaths.includes(path));
    if (fromRules.length === 0) return [];
    const message = misfit(fromRules) + createsGet(definition.kind, 500);
    return [
      { ...about, status: 'failed', message, cure: `correct it in the ${VALUES_SUBJECT}, or in the kind's rules` },
    ];
  } catch (error) {
    if (!(error instanceof RuleFailure)) throw error;
    // The rule's condition may read a required field. Then it fails only for an empty spec, which is invalid anyway.
    const status = severity((await definition.validateSpec(undefined)).length === 0);
    const cure = `correct the rule in the ApplicationDefinition ${definition.source.metadata.name}`;
    return [{ ...about, status, message: `for an empty spec, ${error.message}`, cure }];
  }
}

/** A fault of application-defaults.yaml fails every kind, and one of an entry its own. Without the flag both only warn. */
export async function applicationDefaultsFailures(
  definitions: readonly Definition[],
  values: PlatformValues,
  { applicationDefaults = false }: DefaultsOptions,
): Promise<Problem[]> {
  const status = severity(applicationDefaults);
  const effect = (kinds: string): string =>
    applicationDefaults ? createsGet(kinds, 500) : `, so with --application-defaults creates of ${kinds} would get 500`;

  const file = orUnreadable(() => values.applicationDefaults);
  if (file instanceof UnreadableValues) {
    const message = `cannot be used: ${file.message}${effect(EVERY_KIND)}`;
    const cure = `correct that key of the ${VALUES_SUBJECT}`;
    return [{ status, cause: 'invalid', subject: APPLICATION_DEFAULTS_KEY, message, cure }];
  }
  const problems: Problem[] = [];
  for (const definition of definitions.filter(({ plural }) => getOwn(file.entries, plural) !== undefined)) {
    const why = await entryFault(definition, values);
    if (why)
      problems.push({
        ...mistakeAt(APPLICATION_DEFAULTS_KEY, definition.plural, why + effect(definition.kind)),
        status,
      });
  }
  return problems;
}

async function entryFault(definition: Definition, values: PlatformValues): Promise<string | undefined> {
  const defaults = orUnreadable(() => new KindDefaults(definition, values, { applicationDefaults: true }));
  if (defaults instanceof UnreadableValues)
    return defaults.key === APPLICATION_DEFAULTS_KEY ? defaults.message : undefined;
  const refused = await refusedAmong(definition, defaults.fill(undefined, defaults.partialSpecPaths));
  return refused.length ? misfit(refused) : undefined;
}

async function refusedAmong(definition: Definition, { spec, paths }: Filled): Promise<string[]> {
  if (paths.length === 0) return [];
  return invalidPaths(paths, [...(await definition.validateSpec(spec)), ...definition.validateMemory(spec)]);
}

function misfit(paths: readonly string[]): string {
  return `the value for ${formatNames(paths.map(showKey))} does not fit the schema`;
}
