import type { FieldError } from '../../apis/meta/field-errors.js';
import { invalid, StatusError } from '../../apis/meta/status.js';

/** Says nothing of any object: the URL itself leads nowhere. */
export function unknownPath(): StatusError {
  return new StatusError(404, 'NotFound', 'the server could not find the requested resource', { details: {} });
}

export function methodNotAllowed(message: string): StatusError {
  return new StatusError(405, 'MethodNotAllowed', message, { details: {} });
}

export function notAcceptable(types: readonly string[]): StatusError {
  return new StatusError(406, 'NotAcceptable', `only the following media types are accepted: ${types.join(', ')}`);
}

/** Throws one 422 for all that is wrong with the options of a request. */
export function refuseInvalidOptions(kind: string, causes: FieldError[]): void {
  if (causes.length > 0) throw invalid({ group: 'meta.k8s.io', kind }, '', causes);
}
