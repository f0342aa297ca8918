import { CostBudget, lazyVariables, toCel, type Bindings, type CelError } from '../../../apis/cel/environment.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import type { Attributes } from '../generic/attributes.js';
import { meetsConditions } from '../generic/expression.js';
import type { Policy } from './compile.js';

/** Evaluates the policy's `matchConditions`. As in Kubernetes, they see no `namespaceObject`. */
export function policyApplies(policy: Policy, attributes: Attributes, param?: KubeObject): Promise<boolean | CelError> {
  return meetsConditions(policy.conditions, { ...attributes.bindings, params: toCel(param) });
}

/** What the policy's other expressions see, apart from `variables`. */
export async function policyInputs(policy: Policy, attributes: Attributes, param?: KubeObject): Promise<Bindings> {
  const namespaceObject = policy.usesNamespace ? toCel(await attributes.namespace()) : null;
  return { ...attributes.bindings, params: toCel(param), namespaceObject };
}

/** Adds the policy's `variables`, which are charged to a new budget. */
export function withBudget({ variables }: Policy, inputs: Bindings): [Bindings, CostBudget] {
  const budget = new CostBudget();
  return [{ ...inputs, variables: lazyVariables(variables, inputs, budget) }, budget];
}
