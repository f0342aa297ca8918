import { joinObject, splitObject } from '../../apis/codec/json-scanner.js';
import { getPath, stringify, type Json } from '../../apis/meta/json.js';
import { badRequest, invalid, StatusError } from '../../apis/meta/status.js';
import type { KubeObject } from '../../apis/meta/types.js';
import { CRITICAL_RESOURCES, inForce, objectName, refTo, type CriticalResource } from '../../apis/protection/types.js';
import type { PublicHook } from '../../apiserver/filters/public-hooks.js';
import { withTimeout } from '../../client/concurrency/deadline.js';
import { EncodedObject } from '../../client/encoded-object.js';
import { CriticalGuard } from '../../registry/protection/critical/guard.js';
import { LIVE_READ_TIMEOUT_MS } from '../../registry/protection/critical/live-reader.js';
import {
  readClusterState,
  validateCritical,
  type ValidationParts,
} from '../../registry/protection/critical/validation.js';
import type { WebhookConfigurationController } from './configuration-controller.js';

/** The fields of an AdmissionReview's `request` that are used here. */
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
export function admissionHandler(parts: ValidationParts, configuration: WebhookConfigurationController): PublicHook {
  const guard = new CriticalGuard(parts);

  /** Resolves to the warnings, or throws the refusal. */
  async function admit(request: ReviewRequest, signal: AbortSignal): Promise<string[]> {
    const { operation, resource, subResource, namespace, name, object, oldObject } = request;
    const type = { group: resource.group ?? '', plural: resource.resource };
    const target = subResource === 'eviction' ? { metadata: { namespace, name } } : operation === 'DELETE' && oldObject;
    if (target) {
      const ref = refTo(type, target);
      const why = await guard.whyHostObjectIsProtected(ref, target, signal);
      if (why) throw new StatusError(403, 'Forbidden', `${objectName(ref)} cannot be deleted yet: ${why}`);
      return [];
    }
    if (type.plural !== CRITICAL_RESOURCES.plural || !getPath(object, ['spec', 'resource'])) {
      throw badRequest('the review is neither of a delete nor of a CriticalResource');
    }
    return admitWrite(object as CriticalResource, request.dryRun ?? false, signal);
  }

  async function admitWrite(critical: CriticalResource, dryRun: boolean, signal: AbortSignal): Promise<string[]> {
    const { errors, warnings } = await withTimeout(signal, LIVE_READ_TIMEOUT_MS, async (limit) =>
      validateCritical(critical, await readClusterState(parts, limit)),
    );
    if (errors.length) throw invalid(CRITICAL_RESOURCES, critical.metadata.name ?? '', errors);
    if (!dryRun && inForce(critical)) await configuration.reserve(critical);
    return warnings;
  }

  async function handle(body: Json, signal: AbortSignal): Promise<Json> {
    const request = requestOf(body);
    const verdict = await admit(request, signal).then(
      (warnings) => ({ allowed: true, warnings }),
      (error: unknown) => {
        if (!(error instanceof StatusError)) throw error;
        const { code, reason, message, details } = error;
        return { allowed: false, status: { code, reason, message, details } };
      },
    );
    return { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response: { uid: request.uid, ...verdict } };
  }

  return { matches: (path) => configuration.isHookPath(path), lighten: withOldMetadataOnly, handle };
}

/** The object of a delete may be a tenant's, and of any size. Only its metadata is needed. */
function withOldMetadataOnly(json: Buffer): Buffer {
  try {
    const review = splitObject(json);
    const request = splitObject(review.get('request') ?? json);
    const { metadata } = new EncodedObject(request.get('oldObject') ?? Buffer.alloc(0));
    request.set('oldObject', Buffer.from(stringify({ metadata })));
    return Buffer.concat(joinObject(review.set('request', Buffer.concat(joinObject(request)))));
  } catch {
    // It has no old object, or it is no review, which the parser will then say.
    return json;
  }
}

function requestOf(body: Json): ReviewRequest {
  const required = [['uid'], ['operation'], ['resource', 'resource']];
  if (required.some((path) => typeof getPath(body, ['request', ...path]) !== 'string')) {
    throw badRequest('the body is not an AdmissionReview');
  }
  return getPath(body, ['request']) as ReviewRequest;
}
