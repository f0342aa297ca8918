import { badRequest, forbidden, internalError, StatusError } from '../../../apis/meta/status.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { applyJsonPatch, type JsonPatchOperation } from '../../../apis/patch/json-patch.js';
import type { AdmissionRequest, Decode } from '../../../registry/generic/admission.js';
import type { Attributes } from '../generic/attributes.js';
import type { Dependencies } from '../generic/dependencies.js';
import { meetsConditions } from '../generic/expression.js';
import { ConfigurationError } from '../generic/matching.js';
import { decodeMutation, type MutationRound } from '../generic/mutation.js';
import { WebhookCallError, type PostReview } from './client.js';
import type { Webhook } from './compile.js';
import { buildReview, patchOf, readResponse, Rejection, type AdmissionResponse, type WebhookType } from './review.js';

type WebhookDependencies = Dependencies & { post: PostReview };

interface Invocation {
  deps: WebhookDependencies;
  hook: Webhook;
  type: WebhookType;
  request: AdmissionRequest;
  /** Such as `round_0_index_2`: the suffix of this call's audit annotations. */
  position: string;
}

const METRIC_TYPES = { mutating: 'admit', validating: 'validating' };
const AUDIT_DOMAINS = {
  mutating: 'mutation.webhook.admission.k8s.io',
  validating: 'validating.webhook.admission.k8s.io',
};

/** Calls the webhooks in order. One with `reinvocationPolicy: IfNeeded` reruns if the object changes after its turn. */
export function mutatingWebhooks(
  deps: WebhookDependencies,
  hooks: readonly Webhook[],
  attributes: Attributes,
  decode: Decode,
): MutationRound {
  const objectAfter = new Map<Webhook, KubeObject | undefined>();
  return async (round) => {
    for (const [index, hook] of hooks.entries()) {
      const { request } = attributes;
      if (round > 0 && (!objectAfter.has(hook) || objectAfter.get(hook) === request.object)) continue;
      if (!(await applies(deps, hook, 'mutating', attributes))) continue;
      const position = `round_${round}_index_${index}`;
      const changed = await invoke({ deps, hook, type: 'mutating', request, position }, (response) =>
        patched(hook, request.object, patchOf(response), decode),
      );
      if (changed) attributes.replaceObject(changed);
      if (hook.spec.reinvocationPolicy === 'IfNeeded') objectAfter.set(hook, attributes.request.object);
      const note = { configuration: hook.configuration, webhook: hook.spec.name, mutated: Boolean(changed) };
      request.context.annotate(`${AUDIT_DOMAINS.mutating}/${position}`, JSON.stringify(note));
    }
  };
}

/** Calls the webhooks in parallel. If several refuse the write, the first in their order is reported. */
export async function runValidatingWebhooks(
  deps: WebhookDependencies,
  hooks: readonly Webhook[],
  attributes: Attributes,
): Promise<void> {
  const { request } = attributes;
  const matching: Webhook[] = [];
  for (const hook of hooks) if (await applies(deps, hook, 'validating', attributes)) matching.push(hook);
  const outcomes = await Promise.allSettled(
    matching.map((hook, index) =>
      invoke({ deps, hook, type: 'validating', request, position: `round_0_index_${index}` }, () => undefined),
    ),
  );
  for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
}

async function applies(deps: Dependencies, hook: Webhook, type: WebhookType, attributes: Attributes): Promise<boolean> {
  const { name } = hook.spec;
  const matches = await hook.matcher.matches(attributes).catch((error: unknown) => {
    throw error instanceof ConfigurationError ? internalError(`webhook "${name}": ${error.message}`) : error;
  });
  if (!matches || hook.conditions.length === 0) return matches;
  const met = await meetsConditions(hook.conditions, attributes.bindings);
  if (typeof met === 'boolean') return met;
  if (!hook.failsOpen) throw forbidden(attributes.request.type, attributes.request.name, met.message);
  deps.metrics.webhookFailOpens.inc({ name, type: METRIC_TYPES[type] });
  return false;
}

/** Passes an allowing response to `use`, and returns its result; `undefined` if `failurePolicy` ignores a failure. */
async function invoke<T>(call: Invocation, use: (response: AdmissionResponse) => T): Promise<T | undefined> {
  const { deps, hook, type, request } = call;
  const labels = { name: hook.spec.name, type: METRIC_TYPES[type], operation: request.operation };
  const stopTimer = deps.metrics.webhookSeconds.startTimer(labels);
  const observe = (code: number, rejected: boolean): void => {
    stopTimer({ rejected: String(rejected) });
    deps.metrics.webhookRequests.inc({ ...labels, code: Math.min(code, 600), rejected: String(rejected) });
  };
  try {
    const result = use(await ask(call));
    observe(200, false);
    return result;
  } catch (error) {
    const failed = error instanceof WebhookCallError;
    const code = failed || error instanceof StatusError ? error.code : 500;
    // If the request itself has timed out or was cancelled, the webhook is not at fault, and the write must not pass.
    const ignored = failed && hook.failsOpen && !request.context.signal.aborted;
    observe(code, !ignored);
    if (ignored) return void failOpen(call, error);
    deps.metrics.webhookRejections.inc({ ...labels, ...rejectionLabels(error) });
    throw failed ? internalError(`failed calling webhook "${labels.name}": ${error.message}`) : error;
  }
}

async function ask({ deps, hook: { spec }, type, request }: Invocation): Promise<AdmissionResponse> {
  const { context, dryRun } = request;
  if (dryRun && spec.sideEffects !== 'None' && spec.sideEffects !== 'NoneOnDryRun') {
    throw badRequest(`admission webhook "${spec.name}" does not support dry run`);
  }
  const review = buildReview(spec, request);
  const response = readResponse(review, await deps.post(spec, review.body, context.signal), type);
  const { auditAnnotations = {}, warnings = [] } = response;
  for (const [key, value] of Object.entries(auditAnnotations)) context.annotate(`${spec.name}/${key}`, value);
  for (const warning of warnings) if (warning) context.warn(warning);
  if (response.allowed !== true) throw new Rejection(spec.name, response.status);
  return response;
}

function failOpen({ deps, hook, type, request, position }: Invocation, error: WebhookCallError): void {
  const { name } = hook.spec;
  deps.metrics.webhookFailOpens.inc({ name, type: METRIC_TYPES[type] });
  request.context.annotate(`failed-open.${AUDIT_DOMAINS[type]}/${position}`, name);
  const facts = { webhook: name, cause: error.message };
  deps.telemetry.log.warn(facts, 'a webhook failed, and its failurePolicy lets the write pass');
}

function rejectionLabels(error: unknown): { error_type: string; rejection_code: number } {
  if (error instanceof Rejection) return { error_type: 'no_error', rejection_code: Math.min(error.code, 600) };
  if (error instanceof WebhookCallError) return { error_type: 'calling_webhook_error', rejection_code: error.code };
  return { error_type: 'apiserver_internal_error', rejection_code: 0 };
}

/** `undefined` if the patch changes nothing. One that cannot be applied fails the write under any `failurePolicy`. */
function patched(
  { spec }: Webhook,
  object: KubeObject | undefined,
  patch: JsonPatchOperation[],
  decode: Decode,
): KubeObject | undefined {
  if (patch.length === 0) return undefined;
  const subject = `admission webhook "${spec.name}"`;
  if (!object)
    throw internalError(`${subject} attempted to modify the object, which is not supported for this operation`);
  return decodeMutation(subject, object, () => ({ json: applyJsonPatch(object, patch) }), decode);
}
