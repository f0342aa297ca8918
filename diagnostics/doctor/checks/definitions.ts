import { APPS_GROUP } from '../../../apis/apps/release.js';
import type { ApplicationDefinition } from '../../../apis/cozystack/types.js';
import { HostFailure } from '../../../client/errors.js';
import type { Definition } from '../../../registry/apps/definitions/definition.js';
import type { DefinitionProblem } from '../../../registry/apps/definitions/resolver.js';
import { PlatformChecker } from '../../definitions/check.js';
import type { DoctorContext } from './context.js';
import { couldNotAsk, counted, problemsOrOk, severity, type CheckResult, type Problem } from './finding.js';

/** Checks that each ApplicationDefinition can be served, and has none of the mistakes that `validate` finds. */
export async function checkDefinitions({ resolved, features }: DoctorContext): Promise<CheckResult[]> {
  if (resolved instanceof HostFailure) return [couldNotAsk('ApplicationDefinitions', resolved)];
  if (!features.groups.includes(APPS_GROUP)) return [];
  const { sources, served, problems } = resolved;
  const all = problems.map((problem) => resolverProblem(problem, served));
  for (const [source, findings] of await new PlatformChecker().check(sources, problems)) {
    for (const finding of findings) {
      all.push({ status: severity(finding.severity === 'error'), ...about(source), message: finding.message });
    }
  }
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
