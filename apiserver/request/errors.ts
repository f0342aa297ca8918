import type { FieldError } from '../../apis/meta/field-errors.js';
import { invalid, StatusError } from '../../apis/meta/status.js';

/** The 404 for a URL that nothing serves. It names no object, so no client takes it for a deleted one. */
export function unknownPath(): StatusError {
  return new StatusError(404, 'NotFound', 'the server could not find the requested resource', { details: {} });
}

export function methodNotAllowed(method: string, where = 'this URL'): StatusError {
  return new StatusError(405, 'MethodNotAllowed', `${method} is not allowed on ${where}`, { details: {} });
}

/** Throws one 422 for all that is wrong with the options of a request. */
export function refuseInvalidOptions(kind: string, causes: FieldError[]): void {
  if (causes.length > 0) throw invalid({ group: 'meta.k8s.io', kind }, '', causes);
}
