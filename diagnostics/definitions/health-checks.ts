/**
 * Flux only parses a health check when it reads a release, and its CEL has other functions than ours. So only what its
 * parser refuses is an error here. The variables are the top-level fields of whichever object is checked.
 */
import { CALLABLE_NAMES } from '../../apis/cel/compiler.js';
import { CelError } from '../../apis/cel/environment.js';
import { MACROS } from '../../apis/cel/macros.js';
import { parse } from '../../apis/cel/parser.js';
import { partsOf, type CallExpression, type Expression } from '../../apis/cel/runtime/syntax.js';
import type { ApplicationDefinition } from '../../apis/cozystack/types.js';
import { getPath } from '../../apis/meta/json.js';
import { placeText } from '../../apis/meta/place.js';
import { analyze } from '../../openapi/rules/analysis.js';
import { didYouMean, misspeltName } from '../../openapi/validation/spelling.js';
import { RELEASE_ANNOTATIONS } from '../../registry/apps/definitions/release-settings.js';
import { error, warning, type Finding, type Verdict } from './finding.js';
import { aValueOf } from './wording.js';

const PATH = ['spec', 'release', 'healthCheckExprs'];
const FIELDS = ['apiVersion', 'kind', 'metadata', 'spec', 'status'];
/** What other uses of CEL in Kubernetes call the object. */
const WHOLE_OBJECT = ['self', 'object'];
const STANDARD_MACROS = ['all/2', 'exists/2', 'exists_one/2', 'filter/2', 'map/2', 'map/3'];
const STALLS = 'so Flux stalls every release';
const FAILS = 'so the check may never pass';

export function* checkHealthChecks({ metadata, spec }: ApplicationDefinition): Generator<Finding> {
  const { healthCheckExprs = [], waitStrategy } = spec?.release ?? {};
  for (const [index, check] of healthCheckExprs.entries()) {
    for (const key of ['current', 'inProgress', 'failed']) {
      const [text, path] = [getPath(check, [key]), [...PATH, index, key]];
      if (typeof text !== 'string' || (text === '' && key !== 'current')) continue;
      for (const { severity, message } of checkExpression(text)) {
        yield { severity, path, message: `${placeText(path)} ${message}` };
      }
    }
  }
  if (healthCheckExprs.length === 0) return;
  const { disableWait } = RELEASE_ANNOTATIONS;
  const unused = (why: string): Finding => ({
    ...warning(`Flux does not run ${placeText(PATH)}, since ${why}`),
    path: PATH,
  });
  if (metadata.annotations?.[disableWait]?.trim().toLowerCase() === 'true') yield unused(`${disableWait} is true`);
  else if (waitStrategy === 'legacy') yield unused('the waitStrategy is legacy');
}

function checkExpression(text: string): Verdict[] {
  try {
    const expression = parse(text);
    const { types } = analyze(expression, {}, false);
    const isNoCondition = types && !types.includes('boolean');
    return [
      ...(isNoCondition ? [error(`gives ${aValueOf(types)} and not true or false, so no release becomes ready`)] : []),
      ...checkNames(expression, []),
    ];
  } catch (cause) {
    if (!(cause instanceof CelError)) throw cause;
    return [error(`is not CEL, ${STALLS}: ${cause.message}`)];
  }
}

function* checkNames(expression: Expression, locals: readonly string[]): Generator<Verdict> {
  if (expression.kind === 'name' && !locals.includes(expression.name)) yield* checkVariable(expression.name);
  if (expression.kind === 'call') yield* checkCall(expression);
  const bound = expression.kind === 'call' ? boundNames(expression) : [];
  for (const part of partsOf(expression)) yield* checkNames(part, [...locals, ...bound]);
}

function boundNames({ name, args }: CallExpression): string[] {
  const variables = args.slice(0, MACROS.get(`${name}/${args.length}`)?.variables ?? 0);
  return variables.flatMap((variable) => (variable.kind === 'name' ? variable.name : []));
}

function* checkVariable(name: string): Generator<Verdict> {
  const meant = FIELDS.includes(name) ? undefined : misspeltName(name, FIELDS);
  if (meant) yield warning(`reads ${name}, which few objects have, ${FAILS}${didYouMean(meant)}`);
  if (!WHOLE_OBJECT.includes(name)) return;
  yield warning(
    `reads ${name}, which Flux does not define, ${FAILS}; start from a field of the object, such as status`,
  );
}

function* checkCall(call: CallExpression): Generator<Verdict> {
  const { name, target, args } = call;
  if (!target && name === 'has' && args.length === 1 && args[0]?.kind !== 'select') {
    yield error(`gives has() no field such as status.ready, ${STALLS}`);
  }
  if (target && STANDARD_MACROS.includes(`${name}/${args.length}`) && boundNames(call).length === 0) {
    yield error(`gives ${name}() no simple name as its variable, ${STALLS}`);
  }
  const isKnown = CALLABLE_NAMES.some((known) => known === name || known.endsWith(`.${name}`));
  const meant = isKnown ? undefined : misspeltName(name, CALLABLE_NAMES);
  if (meant) yield warning(`calls ${name}(), which Flux may not have, ${FAILS}${didYouMean(meant)}`);
}
