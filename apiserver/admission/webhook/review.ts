import { randomUUID } from 'node:crypto';
import { decodeJson } from '../../../apis/codec/json-codec.js';
import { isObject, stringify } from '../../../apis/meta/json.js';
import type { Schema } from '../../../apis/meta/schema.js';
import { messageOf, StatusError, type Status } from '../../../apis/meta/status.js';
import type { StringMap } from '../../../apis/meta/types.js';
import { parseJsonPatch, type JsonPatchOperation } from '../../../apis/patch/json-patch.js';
import { decodeTyped } from '../../../openapi/validation/decode-typed.js';
import type { AdmissionRequest } from '../../../registry/generic/admission.js';
import { describeRequest } from '../generic/attributes.js';
import type { WebhookSpec } from '../generic/types.js';
import { WebhookCallError } from './client.js';

export type WebhookType = 'mutating' | 'validating';

export interface Review {
  apiVersion: string;
  uid: string;
  body: string;
}

export type AdmissionResponse = {
  uid?: string;
  allowed?: boolean;
  status?: Partial<Status>;
  patch?: string;
  patchType?: string;
  warnings?: string[];
  auditAnnotations?: StringMap;
};

type Reply = { apiVersion?: string; kind?: string; response?: AdmissionResponse };

const VERSIONS = ['v1', 'v1beta1'];
const V1 = 'admission.k8s.io/v1';
const KIND = 'AdmissionReview';

const text: Schema = { type: 'string' };
const integer: Schema = { type: 'integer' };
const object = (properties: Record<string, Schema>): Schema => ({ type: 'object', properties });
const causes: Schema = { type: 'array', items: object({ reason: text, message: text, field: text }) };
const details = object({ name: text, group: text, kind: text, uid: text, causes, retryAfterSeconds: integer });
const REPLY = object({
  apiVersion: text,
  kind: text,
  response: object({
    uid: text,
    allowed: { type: 'boolean' },
    status: object({ message: text, reason: text, code: integer, details }),
    patch: { type: 'string', format: 'byte' },
    patchType: text,
    warnings: { type: 'array', items: text },
    auditAnnotations: { type: 'object', additionalProperties: text },
  }),
});

/** An AdmissionReview in the first version that the webhook accepts. */
export function buildReview({ admissionReviewVersions = [] }: WebhookSpec, write: AdmissionRequest): Review {
  const version = admissionReviewVersions.find((one) => VERSIONS.includes(one));
  if (!version) {
    throw new WebhookCallError(`webhook does not accept known AdmissionReview versions (${VERSIONS.join(', ')})`, 400);
  }
  const [apiVersion, uid] = [`admission.k8s.io/${version}`, randomUUID()];
  const request = { uid, ...describeRequest(write), object: write.object ?? null, oldObject: write.oldObject ?? null };
  return { apiVersion, uid, body: stringify({ kind: KIND, apiVersion, request }) };
}

/** Throws a `WebhookCallError` unless the reply answers this review. */
export function readResponse(review: Review, body: string, type: WebhookType): AdmissionResponse {
  try {
    const { value } = decodeJson(body);
    if (!isObject(value)) throw new Error('it is not a JSON object');
    const { response, ...envelope }: Reply = decodeTyped(REPLY, value).value;
    if (!response) throw new Error('webhook response was absent');
    // Kubernetes checks nothing more in a v1beta1 reply, and old webhooks rely on that.
    if (review.apiVersion !== V1) return { ...response, patchType: 'JSONPatch' };
    checkEnvelope(review, envelope, response);
    checkPatchFields(response, type);
    return response;
  } catch (error) {
    throw new WebhookCallError(`received invalid webhook response: ${messageOf(error)}`);
  }
}

function checkEnvelope(review: Review, { apiVersion = '/', kind = '' }: Reply, { uid = '' }: AdmissionResponse): void {
  if (uid !== review.uid) throw new Error(`expected response.uid="${review.uid}", got ${JSON.stringify(uid)}`);
  if (apiVersion !== V1 || kind !== KIND) {
    throw new Error(`expected webhook response of ${V1}, Kind=${KIND}, got ${apiVersion}, Kind=${kind}`);
  }
}

function checkPatchFields({ patch, patchType }: AdmissionResponse, type: WebhookType): void {
  if (!patch && patchType === undefined) return;
  const given = patch ? 'patch' : 'patchType';
  if (type === 'validating') throw new Error(`validating webhook may not return response.${given}`);
  if (!patch) throw new Error('webhook returned response.patchType but not response.patch');
  if (!patchType) throw new Error('webhook returned response.patch but not response.patchType');
}

/** Throws a `WebhookCallError` if the patch cannot be read. */
export function patchOf({ patch, patchType }: AdmissionResponse): JsonPatchOperation[] {
  if (!patch) return [];
  if (patchType !== 'JSONPatch') throw new WebhookCallError(`unsupported patch type ${JSON.stringify(patchType)}`);
  try {
    // A Go webhook with nothing to change encodes its empty list as null.
    return parseJsonPatch(decodeJson(Buffer.from(patch, 'base64').toString()).value ?? []);
  } catch (error) {
    throw new WebhookCallError(`received undecodable patch in webhook response: ${messageOf(error)}`);
  }
}

/** A webhook answered `allowed: false`. `failurePolicy` does not apply to that. */
export class Rejection extends StatusError {
  constructor(webhook: string, { code = 0, reason = '', message, details }: Partial<Status> = {}) {
    const why = message || reason;
    const denied = `admission webhook ${JSON.stringify(webhook)} denied the request`;
    const httpCode = code <= 999 ? Math.max(code, 400) : 500;
    super(httpCode, reason, why ? `${denied}: ${why}` : `${denied} without explanation`, { details });
  }
}
