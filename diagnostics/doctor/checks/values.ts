import { hostAnswered } from '../../../client/errors.js';
import type { Definition } from '../../../registry/apps/definitions/definition.js';
import { invalidPaths } from '../../../registry/apps/platform-defaults/fields.js';
import { KindDefaults, RuleFailure } from '../../../registry/apps/platform-defaults/kind-defaults.js';
import {
  readPlatformValues,
  UnreadableValues,
  VALUES_KEY,
  type PlatformValues,
} from '../../../registry/apps/platform-defaults/values.js';
import { VALUES_SUBJECT } from '../../cluster-reads.js';
import { VALUES_PERMISSION } from '../../permissions.js';
import type { CheckContext } from './context.js';
import { couldNotAsk, problemsOrOk, severity, type CheckResult, type Problem } from './finding.js';
import { deniedProblem } from './permissions.js';

/** Reads the platform's values as a create does, and tries them on each kind that has platform defaults. */
export async function checkValues({ server, definitions, signal }: CheckContext): Promise<CheckResult[]> {
  const affected = definitions.filter(({ defaultRules, errors }) => defaultRules.length && !errors.length);
  const problems = await readPlatformValues(server, signal)
    .then((values) => (values.cluster, values))
    .then(
      async (values) => (await Promise.all(affected.map((definition) => fillProblems(definition, values)))).flat(),
      (error: unknown) => [readProblem(error, affected)],
    );
  return problemsOrOk(problems, VALUES_SUBJECT, 'does not stop any create');
}

function readProblem(error: unknown, affected: readonly Definition[]): Problem {
  if (error instanceof UnreadableValues) return unreadable(error, affected);
  if (!hostAnswered(error, 403)) return couldNotAsk(VALUES_SUBJECT, error);
  const message = `the read was denied${effect(affected, 503)}`;
  return {
    ...deniedProblem(VALUES_PERMISSION),
    status: severity(affected.length > 0),
    subject: VALUES_SUBJECT,
    message,
  };
}

async function fillProblems(definition: Definition, values: PlatformValues): Promise<Problem[]> {
  const about = { cause: 'invalid', subject: `defaults of ${definition.kind}` } as const;
  try {
    const { spec, paths } = new KindDefaults(definition, values, {}).fill(undefined);
    const bad = paths.length ? invalidPaths(paths, await definition.validateSpec(spec)) : [];
    if (bad.length === 0) return [];
    const message = `the value for ${bad.join(', ')} does not fit the schema${effect([definition], 500)}`;
    return [
      { ...about, status: 'failed', message, cure: `correct it in the ${VALUES_SUBJECT}, or in the kind's rules` },
    ];
  } catch (error) {
    if (error instanceof UnreadableValues) return [unreadable(error, [definition])];
    if (!(error instanceof RuleFailure)) throw error;
    // The rule's condition may read a required field. Then it fails only for an empty spec, which is invalid anyway.
    const status = severity((await definition.validateSpec(undefined)).length === 0);
    const cure = `correct the rule in the ApplicationDefinition ${definition.source.metadata.name}`;
    return [{ ...about, status, message: `for an empty spec, ${error.message}`, cure }];
  }
}

function unreadable(error: UnreadableValues, affected: readonly Definition[]): Problem {
  return {
    status: severity(affected.length > 0),
    cause: 'invalid',
    subject: VALUES_SUBJECT,
    message: `${VALUES_KEY} cannot be used: ${error.message}${effect(affected, 500)}`,
    cure: `correct the key ${VALUES_KEY} of that Secret`,
  };
}

function effect(affected: readonly Definition[], code: number): string {
  return affected.length ? `, so creates of ${affected.map(({ kind }) => kind).join(', ')} get ${code}` : '';
}
