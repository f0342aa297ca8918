import { getOwn } from '../../../apis/meta/json.js';
import { StatusError } from '../../../apis/meta/status.js';
import type { AdmissionRequest } from '../../../registry/generic/admission.js';
import { forbiddenWrite, type Attributes } from '../generic/attributes.js';
import type { Dependencies } from '../generic/dependencies.js';
import { ConfigurationError } from '../generic/matching.js';
import type { Binding, BoundPolicy, Policy } from './compile.js';
import { evaluatePolicy, type Failure } from './evaluate.js';
import type { Params, ParamSource } from './params.js';

const CODES: Record<string, number> = { Unauthorized: 401, Forbidden: 403, RequestEntityTooLarge: 413 };
const AUDIT_KEY = 'validation.policy.admission.k8s.io/validation_failure';
const MAX_ANNOTATION_LENGTH = 10 * 1024;

type PolicyDependencies = Dependencies & { params: Params };

/** One write on its way through the policies, and what they have decided so far. */
interface Run extends PolicyDependencies {
  attributes: Attributes;
  denial?: StatusError;
  audited: object[];
  annotations: Map<string, Set<string>>;
}

/** Where a failure comes from. It has no binding if the policy itself is misconfigured. */
interface Origin {
  policy: Policy;
  binding?: Binding;
}

/** ValidatingAdmissionPolicy. Every policy runs, for its warnings and annotations; the first denial is thrown. */
export async function runPolicies(
  deps: PolicyDependencies,
  policies: readonly BoundPolicy[],
  attributes: Attributes,
): Promise<void> {
  const run: Run = { ...deps, attributes, audited: [], annotations: new Map() };
  for (const bound of policies) {
    await runPolicy(run, bound).catch((error: unknown) => misconfigured(run, bound, error));
  }
  const { context } = attributes.request;
  for (const [key, values] of run.annotations) context.annotate(key, [...values].join(', '));
  if (run.audited.length) context.annotate(AUDIT_KEY, JSON.stringify(run.audited));
  if (run.denial) throw run.denial;
}

async function runPolicy(run: Run, { policy, bindings }: BoundPolicy): Promise<void> {
  if (!(await policy.matcher.matches(run.attributes))) return;
  const { signal } = run.attributes.request.context;
  const source = policy.paramKind && (await run.params.source(policy.paramKind, signal));
  for (const binding of bindings) {
    await runBinding(run, { policy, binding }, source).catch((error: unknown) =>
      misconfigured(run, { policy, binding }, error),
    );
  }
}

async function runBinding(run: Run, origin: Required<Origin>, source?: ParamSource): Promise<void> {
  const { attributes, annotations } = run;
  const { policy, binding } = origin;
  if (!(await binding.matcher.matches(attributes))) return;
  for (const param of (await source?.collect(binding, attributes.request.context)) ?? [undefined]) {
    const evaluation = await evaluatePolicy(policy, attributes, param);
    for (const failure of evaluation.failures) enforce(run, origin, failure);
    for (const [name, value] of evaluation.annotations) {
      const key = `${policy.name}/${name}`;
      if (typeof value !== 'string') fail(run, origin, value.message);
      else annotations.set(key, (annotations.get(key) ?? new Set<string>()).add(value.slice(0, MAX_ANNOTATION_LENGTH)));
    }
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

function misconfigured(run: Run, origin: Origin, error: unknown): void {
  if (!(error instanceof ConfigurationError)) throw error;
  const { policy, binding } = origin;
  if (policy.failsOpen) {
    const facts = { policy: policy.name, binding: binding?.name, cause: error.message };
    run.telemetry.log.warn(facts, 'a policy cannot be used, and its failurePolicy lets the write pass');
  }
  fail(run, origin, `failed to configure ${binding ? 'binding' : 'policy'}: ${error.message}`);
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
