import { getPath, type Json } from '../../apis/meta/json.js';
import { badRequest, invalid, StatusError } from '../../apis/meta/status.js';
import type { KubeObject } from '../../apis/meta/types.js';
import {
  CRITICAL_RESOURCES,
  inForce,
  objectName,
  refTo,
  type CriticalResource,
  type ObjectRef,
} from '../../apis/protection/types.js';
import { withTimeout } from '../../client/concurrency/deadline.js';
import type { CriticalGuard } from '../../registry/protection/critical/guard.js';
import { LIVE_READ_TIMEOUT_MS } from '../../registry/protection/critical/live-reader.js';
import {
  readClusterState,
  validateCritical,
  type ValidationParts,
} from '../../registry/protection/critical/validation.js';
import type { WebhookConfigurationController } from './configuration-controller.js';

export interface HookParts extends ValidationParts {
  guard: CriticalGuard;
  configuration: WebhookConfigurationController;
}

/** Of an AdmissionReview. */
type ReviewRequest = {
  uid: string;
  operation: string;
  resource: { group?: string; resource: string };
  subResource?: string;
  namespace?: string;
  name?: string;
  object?: KubeObject;
  oldObject?: KubeObject;
  dryRun?: boolean;
};

/** Answers kube-apiserver's AdmissionReviews: of deletes and evictions, and of writes of CriticalResources. */
export class CriticalHook {
  readonly #parts: HookParts;

  constructor(parts: HookParts) {
    this.#parts = parts;
  }

  matches(path: string): boolean {
    return this.#parts.configuration.isHookPath(path);
  }

  async handle(body: Json, signal: AbortSignal): Promise<Json> {
    const request = requestOf(body);
    const verdict = await this.#admit(request, signal).then(
      (warnings) => ({ allowed: true, warnings }),
      (error: unknown) => {
        if (!(error instanceof StatusError)) throw error;
        const { code, reason, message, details } = error;
        return { allowed: false, status: { code, reason, message, details } };
      },
    );
    return { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response: { uid: request.uid, ...verdict } };
  }

  /** The warnings, or throws the refusal. */
  async #admit(request: ReviewRequest, signal: AbortSignal): Promise<string[]> {
    const { operation, resource, subResource, namespace, name, object, oldObject } = request;
    const type = { group: resource.group ?? '', plural: resource.resource };
    const doomed = subResource === 'eviction' ? { metadata: { namespace, name } } : operation === 'DELETE' && oldObject;
    if (doomed) {
      await this.#admitDelete(refTo(type, doomed), doomed, signal);
      return [];
    }
    if (type.plural !== CRITICAL_RESOURCES.plural || !getPath(object, ['spec', 'resource'])) {
      throw badRequest('the review is neither of a delete nor of a CriticalResource');
    }
    return this.#admitWrite(object as CriticalResource, request.dryRun ?? false, signal);
  }

  async #admitDelete(ref: ObjectRef, object: KubeObject, signal: AbortSignal): Promise<void> {
    const why = await this.#parts.guard.whyHostObjectIsProtected(ref, object, signal);
    if (why) throw new StatusError(403, 'Forbidden', `${objectName(ref)} cannot be deleted yet: ${why}`);
  }

  async #admitWrite(critical: CriticalResource, dryRun: boolean, signal: AbortSignal): Promise<string[]> {
    const { errors, warnings } = await withTimeout(signal, LIVE_READ_TIMEOUT_MS, async (limit) =>
      validateCritical(critical, await readClusterState(this.#parts, limit)),
    );
    if (errors.length) throw invalid(CRITICAL_RESOURCES, critical.metadata.name ?? '', errors);
    if (!dryRun && inForce(critical)) await this.#parts.configuration.reserve(critical);
    return warnings;
  }
}

function requestOf(body: Json): ReviewRequest {
  const required = [['uid'], ['operation'], ['resource', 'resource']];
  if (required.some((path) => typeof getPath(body, ['request', ...path]) !== 'string')) {
    throw badRequest('the body is not an AdmissionReview');
  }
  return getPath(body, ['request']) as ReviewRequest;
}
