import { CelError, type CostBudget, typeName, type Bindings, type CelValue } from '../../../apis/cel/environment.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import type { Attributes } from '../generic/attributes.js';
import type { Expression } from '../generic/expression.js';
import type { Policy, Validation } from './compile.js';
import { policyApplies, policyInputs, withBudget } from './inputs.js';

/** A validation that was false, or could not be evaluated. */
export interface Failure {
  index: number;
  message: string;
  reason?: string;
  /** The metrics' `error_type` label. Any but `no_error` is subject to `failurePolicy`. */
  errorType: 'no_error' | 'compile_error' | 'invalid_error' | 'out_of_budget';
}

export interface Evaluation {
  failures: Failure[];
  annotations: [key: string, value: string | CelError][];
}

const MAX_MESSAGE_BYTES = 5 * 1024;

/** Runs a policy's expressions for one write and one parameter object. */
export async function evaluatePolicy(policy: Policy, attributes: Attributes, param?: KubeObject): Promise<Evaluation> {
  const applies = await policyApplies(policy, attributes, param);
  if (applies !== true) {
    const failures: Failure[] = applies ? [{ index: 0, message: applies.message, errorType: 'invalid_error' }] : [];
    return { failures, annotations: [] };
  }
  const bindings = await policyInputs(policy, attributes, param);
  try {
    return { failures: await validate(policy, bindings), annotations: await annotate(policy, bindings) };
  } catch (error) {
    if (!(error instanceof CelError)) throw error;
    return { failures: [{ index: 0, message: error.message, errorType: 'out_of_budget' }], annotations: [] };
  }
}

async function validate(policy: Policy, inputs: Bindings): Promise<Failure[]> {
  const [bindings, budget] = withBudget(policy, inputs);
  const failures: Failure[] = [];
  for (const [index, validation] of policy.validations.entries()) {
    const { expression, reason } = validation;
    const result = await expression.test(bindings, budget);
    if (result === false) {
      failures.push({ index, message: await messageFor(validation, bindings, budget), reason, errorType: 'no_error' });
    } else if (result !== true) {
      const errorType = expression.problem ? 'compile_error' : 'invalid_error';
      failures.push({ index, message: result.message, errorType });
    }
  }
  return failures;
}

async function messageFor(validation: Validation, bindings: Bindings, budget: CostBudget): Promise<string> {
  const result = await validation.messageExpression?.evaluate(bindings, budget);
  const text = typeof result === 'string' ? result.trim() : '';
  return text && !text.includes('\n') && Buffer.byteLength(text) <= MAX_MESSAGE_BYTES ? text : validation.message;
}

async function annotate(policy: Policy, inputs: Bindings): Promise<Evaluation['annotations']> {
  const annotations: Evaluation['annotations'] = [];
  if (policy.auditAnnotations.length === 0) return annotations;
  const [bindings, budget] = withBudget(policy, inputs);
  for (const { key, value: expression } of policy.auditAnnotations) {
    const value = annotationValue(expression, await expression.evaluate(bindings, budget));
    if (value) annotations.push([key, value]);
  }
  return annotations;
}

function annotationValue({ source }: Expression, result: CelValue | CelError): string | CelError {
  if (result instanceof CelError) return result;
  if (result === null || typeof result === 'string') return result?.trim() ?? '';
  return new CelError(
    `valueExpression '${source}' resulted in unsupported return type: ${typeName(result)}. ` +
      'Return type must be either string or null.',
  );
}
