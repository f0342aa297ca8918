import { checkDepth } from '../../../apis/codec/json-codec.js';
import { isObject, jsonEqual, type Json, type JsonObject } from '../../../apis/meta/json.js';
import { badRequest, internalError, StatusError } from '../../../apis/meta/status.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import type { Decode } from '../../../registry/generic/admission.js';

export interface Patched {
  json: Json;
  /** As for `Decode`. */
  named?: JsonObject;
}

/** The mutating policies or webhooks of one write. Kubernetes runs all of them in round 0, and some again in round 1. */
export type MutationRound = (round: number) => Promise<void>;

/**
 * The object that `patch` gives, or `undefined` if it changes nothing. A patch that gives no valid object is a 500
 * under any `failurePolicy`, which names `subject` as its author.
 */
export function decodeMutation(
  subject: string,
  object: KubeObject,
  patch: () => Patched,
  decode: Decode,
): KubeObject | undefined {
  try {
    const { json, named } = patch();
    if (!named && jsonEqual(json, object)) return undefined;
    if (!isObject(json)) throw badRequest('the result is not an object');
    checkDepth(json);
    const result = decode(json, named);
    return jsonEqual(result, object) ? undefined : result;
  } catch (cause) {
    if (!(cause instanceof StatusError)) throw cause;
    throw internalError(`${subject} returned a patch that cannot be applied: ${cause.message}`);
  }
}
