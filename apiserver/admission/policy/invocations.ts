import type { KubeObject } from '../../../apis/meta/types.js';
import type { Attributes } from '../generic/attributes.js';
import type { Dependencies } from '../generic/dependencies.js';
import { ConfigurationError } from '../generic/matching.js';
import type { Binding, BoundPolicy, Policy } from './compile.js';
import { selectParams, type ParamSource, type ParamSources } from './param-selection.js';

export type PolicyDependencies = Pick<Dependencies, 'telemetry' | 'metrics'> & { params: ParamSources };

/** Where a failure comes from. It has no binding if the policy itself is misconfigured. */
export interface Origin {
  policy: Policy;
  binding?: Binding;
}

/** One run of a policy: through one of its bindings, with one of that binding's parameters. */
export interface Invocation extends Required<Origin> {
  param?: KubeObject;
}

interface Visitor {
  visit(invocation: Invocation): void | Promise<void>;
  /** Called under either `failurePolicy`. */
  misconfigured(origin: Origin, message: string): unknown;
}

/** Visits, in order, each policy, binding and parameter that the write's resource, name and labels select. */
export async function forEachInvocation(
  { params, telemetry }: PolicyDependencies,
  policies: readonly BoundPolicy[],
  attributes: Attributes,
  visitor: Visitor,
): Promise<void> {
  const { context } = attributes.request;

  async function visitPolicy({ policy, bindings }: BoundPolicy): Promise<void> {
    if (!(await policy.matcher.matches(attributes))) return;
    const source = policy.paramKind && (await params.source(policy.paramKind, context.signal));
    for (const binding of bindings) {
      await visitBinding({ policy, binding }, source).catch((error: unknown) => report({ policy, binding }, error));
    }
  }

  async function visitBinding(origin: Required<Origin>, source?: ParamSource): Promise<void> {
    if (!(await origin.binding.matcher.matches(attributes))) return;
    for (const param of (source && (await selectParams(source, origin.binding, context))) ?? [undefined]) {
      await visitor.visit({ ...origin, param });
    }
  }

  function report(origin: Origin, error: unknown): void {
    if (!(error instanceof ConfigurationError)) throw error;
    const { policy, binding } = origin;
    if (policy.failsOpen) {
      const facts = { policy: policy.name, binding: binding?.name, cause: error.message };
      telemetry.log.warn(facts, 'a policy cannot be used, and its failurePolicy lets the write pass');
    }
    visitor.misconfigured(origin, `failed to configure ${binding ? 'binding' : 'policy'}: ${error.message}`);
  }

  for (const bound of policies)
    await visitPolicy(bound).catch((error: unknown) => report({ policy: bound.policy }, error));
}
