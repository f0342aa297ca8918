import { hostAnswered } from '../../../../client/errors.js';
import type { Definition } from '../../../../registry/apps/definitions/definition.js';
import type { DefaultsOptions } from '../../../../registry/apps/platform-defaults/kind-defaults.js';
import { UnreadableValues, type PlatformValues } from '../../../../registry/apps/platform-defaults/values.js';
import { VALUES_SUBJECT } from '../../../cluster-reads.js';
import { VALUES_PERMISSION } from '../../../permissions.js';
import type { CheckContext } from '../context.js';
import { couldNotAsk, problemsOrOk, severity, type CheckResult, type Problem } from '../finding.js';
import { deniedProblem } from '../permissions.js';
import { entryMistakes } from './entries.js';
import { applicationDefaultsFailures, ruleFailures } from './failures.js';
import { ruleSourceMistakes } from './rule-sources.js';
import { secretKeyMistakes } from './secret-keys.js';
import { orUnreadable } from './unreadable.js';
import { createsGet, EVERY_KIND, kindsOf } from './wording.js';
import { hiddenSections, workerImageMistakes } from './worker-image.js';

/** Each finding is a series of a metric and a part of a log line. */
const MAX_PROBLEMS = 20;

/** Reads the platform's Secret as a create does. Reports what in it fails a create, and then what looks like a slip. */
export async function checkValues({ readValues, definitions, features }: CheckContext): Promise<CheckResult[]> {
  // A broken definition refuses every create, whatever the Secret holds.
  const writable = definitions.filter(({ errors }) => errors.length === 0);
  let values: PlatformValues;
  try {
    values = await readValues();
  } catch (error) {
    return [hostAnswered(error, 403) ? deniedRead(writable, features) : couldNotAsk(VALUES_SUBJECT, error)];
  }

  const failures = [
    ...(await ruleFailures(writable, values, features)),
    ...(await applicationDefaultsFailures(writable, values, features)),
  ];
  const problems = firstOf(
    failures.filter(({ status }) => status === 'failed'),
    secretKeyMistakes(values, features),
    failures.filter(({ status }) => status === 'warning'),
    likelyMistakes(definitions, values),
  );
  return problemsOrOk(problems, VALUES_SUBJECT, 'does not stop any create');
}

function deniedRead(writable: readonly Definition[], { applicationDefaults }: DefaultsOptions): Problem {
  const affected = applicationDefaults
    ? EVERY_KIND
    : kindsOf(writable.filter(({ defaultRules }) => defaultRules.length));
  return {
    ...deniedProblem(VALUES_PERMISSION),
    status: severity(affected !== ''),
    subject: VALUES_SUBJECT,
    message: `the read was denied${createsGet(affected, 503)}`,
  };
}

/** They are found lazily, so that those beyond the limit cost nothing. */
export function* likelyMistakes(definitions: readonly Definition[], values: PlatformValues): Generator<Problem> {
  const cluster = orUnreadable(() => values.cluster);
  if (!(cluster instanceof UnreadableValues)) {
    yield* hiddenSections(values.valuesFile);
    yield* workerImageMistakes(definitions, cluster);
    yield* ruleSourceMistakes(definitions, cluster);
  }
  const file = orUnreadable(() => values.applicationDefaults);
  if (!(file instanceof UnreadableValues)) yield* entryMistakes(definitions, file);
}

function firstOf(...sources: Iterable<Problem>[]): Problem[] {
  const problems: Problem[] = [];
  for (const source of sources) {
    for (const problem of source) {
      if (problems.length < MAX_PROBLEMS) {
        problems.push(problem);
        continue;
      }
      const message = `has more problems than the ${MAX_PROBLEMS} that are shown`;
      const cure = 'correct those, and look again';
      return [
        ...problems,
        { status: 'warning', cause: 'invalid', subject: `the rest of the ${VALUES_SUBJECT}`, message, cure },
      ];
    }
  }
  return problems;
}
