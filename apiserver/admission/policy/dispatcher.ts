import { getOwn } from '../../../apis/meta/json.js';
import { StatusError } from '../../../apis/meta/status.js';
import type { AdmissionRequest } from '../../../registry/generic/admission.js';
import { forbiddenWrite, type Attributes } from '../generic/attributes.js';
import type { BoundPolicy } from './compile.js';
import { evaluatePolicy, type Failure } from './evaluate.js';
import { forEachInvocation, type Invocation, type Origin, type PolicyDependencies } from './invocations.js';

const CODES: Record<string, number> = { Unauthorized: 401, Forbidden: 403, RequestEntityTooLarge: 413 };
const AUDIT_KEY = 'validation.policy.admission.k8s.io/validation_failure';
const MAX_ANNOTATION_LENGTH = 10 * 1024;

/** One write on its way through the policies, and what they have decided so far. */
interface Run extends PolicyDependencies {
  attributes: Attributes;
  denial?: StatusError;
  audited: object[];
  annotations: Map<string, Set<string>>;
}

/** ValidatingAdmissionPolicy. Every policy runs, for its warnings and annotations; the first denial is thrown. */
export async function runValidatingPolicies(
  deps: PolicyDependencies,
  policies: readonly BoundPolicy[],
  attributes: Attributes,
): Promise<void> {
  const run: Run = { ...deps, attributes, audited: [], annotations: new Map() };
  await forEachInvocation(deps, policies, attributes, {
    visit: (invocation) => invoke(run, invocation),
    misconfigured: (origin, message) => fail(run, origin, message),
  });
  const { context } = attributes.request;
  for (const [key, values] of run.annotations) context.annotate(key, [...values].join(', '));
  if (run.audited.length) context.annotate(AUDIT_KEY, JSON.stringify(run.audited));
  if (run.denial) throw run.denial;
}

async function invoke(run: Run, invocation: Invocation): Promise<void> {
  const { attributes, annotations } = run;
  const { policy, param } = invocation;
  const evaluation = await evaluatePolicy(policy, attributes, param);
  for (const failure of evaluation.failures) enforce(run, invocation, failure);
  for (const [name, value] of evaluation.annotations) {
    const key = `${policy.name}/${name}`;
    if (typeof value !== 'string') fail(run, invocation, value.message);
    else annotations.set(key, (annotations.get(key) ?? new Set<string>()).add(value.slice(0, MAX_ANNOTATION_LENGTH)));
  }
}

function enforce(run: Run, origin: Required<Origin>, { index, message, reason, errorType }: Failure): void {
  const { policy, binding } = origin;
  const { request } = run.attributes;
  if (errorType !== 'no_error' && policy.failsOpen) return count(run, origin, errorType, 'allow');
  for (const action of binding.actions) {
    count(run, origin, errorType, action.toLowerCase());
    if (action === 'Warn') {
      request.context.warn(`Validation failed for ${describe(origin)}: ${message}`);
    } else if (action === 'Audit') {
      const names = { policy: policy.name, binding: binding.name };
      run.audited.push({ message, ...names, expressionIndex: index, validationActions: binding.actions });
    } else {
      run.denial ??= denial(request, origin, message, reason);
    }
  }
}

/** As in Kubernetes, an error outside `validations` denies the write even if the binding only warns or audits. */
function fail(run: Run, origin: Origin, message: string): void {
  const { failsOpen } = origin.policy;
  count(run, origin, 'invalid_error', failsOpen ? 'allow' : 'deny');
  if (!failsOpen) run.denial ??= denial(run.attributes.request, origin, message);
}

function count({ metrics }: Run, { policy, binding }: Origin, errorType: Failure['errorType'], action: string): void {
  metrics.policyChecks.inc({
    policy: policy.name,
    policy_binding: binding?.name ?? '',
    error_type: errorType,
    enforcement_action: action,
  });
}

function describe({ policy, binding }: Origin): string {
  return `ValidatingAdmissionPolicy '${policy.name}'${binding ? ` with binding '${binding.name}'` : ''}`;
}

function denial(request: AdmissionRequest, origin: Origin, why: string, reason = 'Invalid'): StatusError {
  const cause = `${describe(origin)} denied request: ${why}`;
  const { message, details } = forbiddenWrite(request, cause, [{ message: cause }]);
  return new StatusError(getOwn(CODES, reason) ?? 422, reason, message, { details });
}
