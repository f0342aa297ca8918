import type { Variable } from '../../../apis/cel/environment.js';
import type { LabelRequirement } from '../../../apis/meta/options.js';
import type { Compiled } from '../generic/compiled-objects.js';
import { compileConditions, Expression, problemsOf, REQUEST_VARIABLES } from '../generic/expression.js';
import { canMatchGroups, Matcher, parseSelector, type ConfigurationError } from '../generic/matching.js';
import type { BindingObject, ParamKind, ParamRef, PolicyObject, PolicySpec } from '../generic/types.js';

export interface Validation {
  expression: Expression;
  messageExpression?: Expression;
  /** Used if there is no `messageExpression`, or its result is not a usable message. */
  message: string;
  reason?: string;
}

export interface Mutation {
  type: 'jsonPatch' | 'applyConfiguration';
  expression: Expression;
}

/** A validating policy has no mutations, and a mutating one neither validations nor audit annotations. */
export interface PolicyExpressions {
  conditions: Expression[];
  variables: Variable[];
  validations: Validation[];
  auditAnnotations: { key: string; value: Expression }[];
  mutations: Mutation[];
  usesNamespace: boolean;
  usesAuthorizer: boolean;
  /** Some expression mentions the request's `userInfo`. */
  usesUser: boolean;
  problems: string[];
}

export interface Policy extends PolicyExpressions {
  name: string;
  matcher: Matcher;
  paramKind?: ParamKind;
  failsOpen: boolean;
  reinvoked: boolean;
}

export interface Binding extends Compiled {
  name: string;
  policyName: string;
  matcher: Matcher;
  paramRef?: ParamRef;
  paramSelector: LabelRequirement[] | ConfigurationError;
  actions: readonly string[];
}

export interface BoundPolicy {
  policy: Policy;
  bindings: readonly Binding[];
}

/** The expressions of a policy that do not compile, each with its field. */
export function policyProblems(spec: PolicySpec): string[] {
  return compileExpressions(spec).problems;
}

/** The compiled policy, or an empty list if it cannot match any of the API `groups`. */
export function compilePolicy({ metadata: { name = '' }, spec }: PolicyObject, groups: readonly string[]): Policy[] {
  const { matchConstraints, paramKind, failurePolicy, reinvocationPolicy } = spec;
  if (!canMatchGroups(groups, matchConstraints?.resourceRules)) return [];
  const matcher = new Matcher(matchConstraints);
  const [failsOpen, reinvoked] = [failurePolicy === 'Ignore', reinvocationPolicy === 'IfNeeded'];
  return [{ name, matcher, paramKind, failsOpen, reinvoked, ...compileExpressions(spec) }];
}

/** A list of one, as `CompiledObjects` expects. */
export function compileBinding({ metadata: { name = '' }, spec }: BindingObject): Binding[] {
  const { policyName, matchResources, paramRef, validationActions: actions = [] } = spec;
  const paramSelector = parseSelector(paramRef?.selector);
  return [{ name, policyName, matcher: new Matcher(matchResources), paramRef, paramSelector, actions }];
}

/** Leaves out the policies that no binding names. */
export function withBindings(policies: readonly Policy[], bindings: readonly Binding[]): BoundPolicy[] {
  return policies
    .map((policy) => ({ policy, bindings: bindings.filter(({ policyName }) => policyName === policy.name) }))
    .filter((bound) => bound.bindings.length > 0);
}

function compileExpressions(spec: PolicySpec): PolicyExpressions {
  const inputs = [...REQUEST_VARIABLES, ...(spec.paramKind ? ['params'] : [])];
  const conditions = compileConditions('spec.matchConditions', spec.matchConditions, inputs);
  const all = [...conditions];
  const compile = (path: string, source: string, without?: string): Expression => {
    const declared = [...inputs, 'variables'].filter((name) => name !== without);
    const expression = new Expression(`spec.${path}`, source, declared, { patchTypes: spec.mutations !== undefined });
    all.push(expression);
    return expression;
  };

  const variables = (spec.variables ?? []).map(({ name, expression }, i) => ({
    name,
    program: compile(`variables[${i}].expression`, expression).program,
  }));
  const validations = (spec.validations ?? []).map(({ expression, messageExpression, message, reason }, i) => ({
    expression: compile(`validations[${i}].expression`, expression),
    messageExpression: messageExpression
      ? compile(`validations[${i}].messageExpression`, messageExpression, 'authorizer')
      : undefined,
    message: message?.trim() || `failed expression: ${expression.trim()}`,
    reason,
  }));
  const auditAnnotations = (spec.auditAnnotations ?? []).map(({ key, valueExpression }, i) => ({
    key,
    value: compile(`auditAnnotations[${i}].valueExpression`, valueExpression),
  }));
  const mutations = (spec.mutations ?? []).map((mutation, i): Mutation => {
    const type = mutation.patchType === 'JSONPatch' ? 'jsonPatch' : 'applyConfiguration';
    return { type, expression: compile(`mutations[${i}].${type}.expression`, mutation[type]?.expression ?? '') };
  });
  const uses = {
    usesNamespace: all.some((expression) => expression.uses('namespaceObject')),
    usesAuthorizer: all.some((expression) => expression.uses('authorizer')),
    usesUser: all.some(({ source }) => source.includes('userInfo')),
  };
  return { conditions, variables, validations, auditAnnotations, mutations, ...uses, problems: problemsOf(all) };
}
