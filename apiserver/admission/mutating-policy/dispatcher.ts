import { CelError } from '../../../apis/cel/environment.js';
import { StatusError } from '../../../apis/meta/status.js';
import { objectKey } from '../../../apis/meta/types.js';
import type { Decode } from '../../../registry/generic/admission.js';
import { forbiddenWrite, type Attributes } from '../generic/attributes.js';
import { decodeMutation, type MutationRound, type Patched } from '../generic/mutation.js';
import type { BoundPolicy, Mutation } from '../policy/compile.js';
import { policyApplies, policyInputs, withBudget } from '../policy/inputs.js';
import { forEachInvocation, type Invocation, type Origin, type PolicyDependencies } from '../policy/invocations.js';
import { applyMutation } from './patches.js';

interface Failure extends Origin {
  reason: 'Forbidden' | 'Invalid';
  message: string;
}

/** One round of one write. */
interface Run extends PolicyDependencies {
  attributes: Attributes;
  decode: Decode;
  failures: Failure[];
}

/**
 * MutatingAdmissionPolicy. As in Kubernetes, a policy with `reinvocationPolicy: IfNeeded` that has run in the first
 * round runs in the second too, even if nothing but itself has changed the object.
 */
export function mutatingPolicies(
  deps: PolicyDependencies,
  policies: readonly BoundPolicy[],
  attributes: Attributes,
  decode: Decode,
): MutationRound {
  const reinvoked = new Set<string>();
  return async (round) => {
    if (policies.length === 0 || (round > 0 && reinvoked.size === 0)) return;
    const run: Run = { ...deps, attributes, decode, failures: [] };
    const misconfigured = (origin: Origin, message: string): unknown =>
      run.failures.push({ ...origin, reason: 'Forbidden', message });
    // Selectors are matched first, so a label that one policy adds does not bring in another.
    const invocations: Invocation[] = [];
    await forEachInvocation(deps, policies, attributes, { visit: (one) => void invocations.push(one), misconfigured });
    for (const invocation of invocations) {
      const { policy, binding, param } = invocation;
      const key = [policy.name, binding.name, param && objectKey(param.metadata)].join(' ');
      if (round > 0 && !reinvoked.has(key)) continue;
      if ((await invoke(run, invocation)) && policy.reinvoked) reinvoked.add(key);
    }
    refuseFor(run);
  };
}

/** False if its match conditions do not hold. A mutation that fails does not stop those after it. */
async function invoke(run: Run, invocation: Invocation): Promise<boolean> {
  const { attributes, metrics, failures } = run;
  const { policy, binding, param } = invocation;
  const fail = ({ message }: CelError): unknown => failures.push({ policy, binding, reason: 'Invalid', message });
  const applies = await policyApplies(policy, attributes.withPolicyViews(), param);
  if (applies instanceof CelError) fail(applies);
  if (applies !== true) return false;

  for (const mutation of policy.mutations) {
    const outcome = await mutate(run, invocation, mutation);
    metrics.mutationChecks.inc({
      policy: policy.name,
      policy_binding: binding.name,
      error_type: outcome?.type ?? 'no_error',
    });
    if (outcome) fail(outcome.error);
  }
  return true;
}

/** Changes the object in `run.attributes`, or says why it could not. */
async function mutate(
  { attributes, decode }: Run,
  { policy, param }: Invocation,
  mutation: Mutation,
): Promise<{ type: string; error: CelError } | undefined> {
  const { object, type } = attributes.request;
  if (!object) return undefined;
  const [bindings, budget] = withBudget(policy, await policyInputs(policy, attributes.withPolicyViews(), param));
  let patched: Patched;
  try {
    const result = await mutation.expression.evaluate(bindings, budget);
    if (result instanceof CelError) throw result;
    patched = applyMutation(mutation, result, object, type.schema ?? {});
  } catch (error) {
    if (!(error instanceof CelError)) throw error;
    if (mutation.expression.problem) return { type: 'compile_error', error };
    return { type: budget.exhausted ? 'out_of_budget' : 'invalid_error', error };
  }
  const changed = decodeMutation(`policy '${policy.name}'`, object, () => patched, decode);
  if (changed) attributes.replaceObject(changed);
  return undefined;
}

/** Throws a 403 that names every failure that a `failurePolicy` does not ignore. */
function refuseFor({ attributes, failures }: Run): void {
  const causes = failures
    .filter(({ policy }) => !policy.failsOpen)
    .map(({ policy, binding, reason, message }) => {
      const origin = binding ? `'${policy.name}' with binding '${binding.name}'` : `"${policy.name}"`;
      return { reason, message: `policy ${origin} denied request: ${message}` };
    });
  const [first] = causes;
  if (!first) return;
  const { details } = forbiddenWrite(
    attributes.request,
    first.message,
    causes.map(({ message }) => ({ message })),
  );
  throw new StatusError(403, first.reason, first.message, { details });
}
