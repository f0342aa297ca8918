import type { Logger } from 'pino';
import { getOwn } from '../../../apis/meta/json.js';
import { StatusError } from '../../../apis/meta/status.js';
import type { AdmissionRequest } from '../../../registry/generic/admission.js';
import { forbiddenWrite, type Attributes } from '../generic/attributes.js';
import { ConfigurationError } from '../generic/matching.js';
import type { AdmissionMetrics } from '../generic/metrics.js';
import type { Binding, BoundPolicy, Policy } from './compile.js';
import { evaluatePolicy, type Failure } from './evaluate.js';
import type { Params, ParamSource } from './params.js';

const CODES: Record<string, number> = { Unauthorized: 401, Forbidden: 403, RequestEntityTooLarge: 413 };
const AUDIT_KEY = 'validation.policy.admission.k8s.io/validation_failure';
const MAX_ANNOTATION_LENGTH = 10 * 1024;

/** What the policies that have run so far have decided about one write. */
interface Results {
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

/** ValidatingAdmissionPolicy. Every policy runs, for its warnings and annotations; the first denial is returned. */
export class PolicyDispatcher {
  readonly #params: Params;
  readonly #metrics: AdmissionMetrics;
  readonly #log: Logger;

  constructor(params: Params, metrics: AdmissionMetrics, log: Logger) {
    this.#params = params;
    this.#metrics = metrics;
    this.#log = log;
  }

  async validate(policies: readonly BoundPolicy[], attributes: Attributes): Promise<void> {
    const results: Results = { attributes, audited: [], annotations: new Map() };
    for (const bound of policies) {
      await this.#runPolicy(results, bound).catch((error: unknown) => this.#misconfigured(results, bound, error));
    }
    const { context } = attributes.request;
    for (const [key, values] of results.annotations) context.annotate(key, [...values].join(', '));
    if (results.audited.length) context.annotate(AUDIT_KEY, JSON.stringify(results.audited));
    if (results.denial) throw results.denial;
  }

  async #runPolicy(results: Results, { policy, bindings }: BoundPolicy): Promise<void> {
    if (!(await policy.matcher.matches(results.attributes))) return;
    const { signal } = results.attributes.request.context;
    const source = policy.paramKind && (await this.#params.source(policy.paramKind, signal));
    for (const binding of bindings) {
      await this.#runBinding(results, { policy, binding }, source).catch((error: unknown) =>
        this.#misconfigured(results, { policy, binding }, error),
      );
    }
  }

  async #runBinding(results: Results, origin: Required<Origin>, source?: ParamSource): Promise<void> {
    const { attributes, annotations } = results;
    const { policy, binding } = origin;
    if (!(await binding.matcher.matches(attributes))) return;
    for (const param of (await source?.collect(binding, attributes.request.context)) ?? [undefined]) {
      const evaluation = await evaluatePolicy(policy, attributes, param);
      for (const failure of evaluation.failures) this.#enforce(results, origin, failure);
      for (const [name, value] of evaluation.annotations) {
        const key = `${policy.name}/${name}`;
        if (typeof value !== 'string') this.#fail(results, origin, value.message);
        else
          annotations.set(key, (annotations.get(key) ?? new Set<string>()).add(value.slice(0, MAX_ANNOTATION_LENGTH)));
      }
    }
  }

  #enforce(results: Results, origin: Required<Origin>, { index, message, reason, errorType }: Failure): void {
    const { policy, binding } = origin;
    const { request } = results.attributes;
    if (errorType !== 'no_error' && policy.failsOpen) return this.#count(origin, errorType, 'allow');
    for (const action of binding.actions) {
      this.#count(origin, errorType, action.toLowerCase());
      if (action === 'Warn') {
        request.context.warn(`Validation failed for ${describe(origin)}: ${message}`);
      } else if (action === 'Audit') {
        const names = { policy: policy.name, binding: binding.name };
        results.audited.push({ message, ...names, expressionIndex: index, validationActions: binding.actions });
      } else {
        results.denial ??= denial(request, origin, message, reason);
      }
    }
  }

  #misconfigured(results: Results, origin: Origin, error: unknown): void {
    if (!(error instanceof ConfigurationError)) throw error;
    const { policy, binding } = origin;
    if (policy.failsOpen) {
      const facts = { policy: policy.name, binding: binding?.name, cause: error.message };
      this.#log.warn(facts, 'a policy cannot be used, and its failurePolicy lets the write pass');
    }
    this.#fail(results, origin, `failed to configure ${binding ? 'binding' : 'policy'}: ${error.message}`);
  }

  /** As in Kubernetes, an error outside `validations` denies the write even if the binding only warns or audits. */
  #fail(results: Results, origin: Origin, message: string): void {
    const { failsOpen } = origin.policy;
    this.#count(origin, 'invalid_error', failsOpen ? 'allow' : 'deny');
    if (!failsOpen) results.denial ??= denial(results.attributes.request, origin, message);
  }

  #count({ policy, binding }: Origin, errorType: Failure['errorType'], action: string): void {
    this.#metrics.policyChecks.inc({
      policy: policy.name,
      policy_binding: binding?.name ?? '',
      error_type: errorType,
      enforcement_action: action,
    });
  }
}

function describe({ policy, binding }: Origin): string {
  return `ValidatingAdmissionPolicy '${policy.name}'${binding ? ` with binding '${binding.name}'` : ''}`;
}

function denial(request: AdmissionRequest, origin: Origin, why: string, reason = 'Invalid'): StatusError {
  const cause = `${describe(origin)} denied request: ${why}`;
  const { message, details } = forbiddenWrite(request, cause, [{ message: cause }]);
  return new StatusError(getOwn(CODES, reason) ?? 422, reason, message, { details });
}
