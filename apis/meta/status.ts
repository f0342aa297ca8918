import { describeFieldError, type FieldError } from './field-errors.js';
import type { ResourceType } from './types.js';

export type StatusDetails = {
  name?: string;
  group?: string;
  kind?: string;
  uid?: string;
  causes?: Partial<FieldError>[];
  retryAfterSeconds?: number;
};

export type Status = {
  kind: 'Status';
  apiVersion: 'v1';
  metadata: { continue?: string };
  status: 'Success' | 'Failure';
  message?: string;
  reason?: string;
  details?: StatusDetails;
  code?: number;
};

interface StatusErrorOptions extends ErrorOptions {
  details?: StatusDetails;
  /** For an expired continue token: a new token that goes on with the list from a newer snapshot. */
  continue?: string;
}

/** An error for the client. The HTTP layer sends it as a Status and logs it. */
export class StatusError extends Error {
  readonly code: number;
  readonly reason: string;
  readonly details?: StatusDetails;
  readonly #continue?: string;

  constructor(code: number, reason: string, message: string, options: StatusErrorOptions = {}) {
    super(message, options);
    this.code = code;
    this.reason = reason;
    this.details = options.details;
    this.#continue = options.continue;
  }

  toStatus(): Status {
    const { message, details, code } = this;
    const metadata = { continue: this.#continue };
    const reason = this.reason || undefined;
    return { kind: 'Status', apiVersion: 'v1', metadata, status: 'Failure', message, reason, details, code };
  }
}

export function hasCode(error: unknown, code: number): error is StatusError {
  return error instanceof StatusError && error.code === code;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

type GroupResource = Pick<ResourceType, 'group' | 'plural'>;

/** `redises.apps.cozystack.io` */
export function qualifiedName({ group, plural }: GroupResource): string {
  return group ? `${plural}.${group}` : plural;
}

export function objectDetails({ group, plural }: GroupResource, name: string): StatusDetails {
  return { name: name || undefined, group: group || undefined, kind: plural };
}

/** `redises.apps.cozystack.io "cache"` */
export function subjectOf(resource: GroupResource, name: string): string {
  return name ? `${qualifiedName(resource)} ${JSON.stringify(name)}` : qualifiedName(resource);
}

export function badRequest(message: string, options?: ErrorOptions): StatusError {
  return new StatusError(400, 'BadRequest', message, options);
}

export function unauthorized(): StatusError {
  return new StatusError(401, 'Unauthorized', 'Unauthorized');
}

export function forbidden(
  resource: GroupResource,
  name: string,
  why: string,
  causes?: StatusDetails['causes'],
): StatusError {
  const details = { ...objectDetails(resource, name), causes };
  return new StatusError(403, 'Forbidden', `${subjectOf(resource, name)} is forbidden: ${why}`, { details });
}

export function notFound(resource: GroupResource, name: string): StatusError {
  const details = objectDetails(resource, name);
  return new StatusError(404, 'NotFound', `${subjectOf(resource, name)} not found`, { details });
}

export function alreadyExists(resource: GroupResource, name: string, why?: string): StatusError {
  const message = `${subjectOf(resource, name)} already exists${why ? `: ${why}` : ''}`;
  return new StatusError(409, 'AlreadyExists', message, { details: objectDetails(resource, name) });
}

export function conflict(resource: GroupResource, name: string, why: string): StatusError {
  const message = `Operation cannot be fulfilled on ${subjectOf(resource, name)}: ${why}`;
  return new StatusError(409, 'Conflict', message, { details: objectDetails(resource, name) });
}

export function expired(message: string, options?: StatusErrorOptions): StatusError {
  return new StatusError(410, 'Expired', message, options);
}

export function tooLarge(message: string): StatusError {
  return new StatusError(413, 'RequestEntityTooLarge', `Request entity too large: ${message}`);
}

export function unsupportedMediaType(message: string): StatusError {
  return new StatusError(415, 'UnsupportedMediaType', message);
}

export function invalid(
  { group, kind }: Pick<ResourceType, 'group' | 'kind'>,
  name: string,
  causes: FieldError[],
): StatusError {
  const texts = [...new Set(causes.map(describeFieldError))];
  const why = texts.length === 1 ? texts.join() : `[${texts.join(', ')}]`;
  const message = `${group ? `${kind}.${group}` : kind} ${JSON.stringify(name)} is invalid: ${why}`;
  const details = { name: name || undefined, group: group || undefined, kind, causes };
  return new StatusError(422, 'Invalid', message, { details });
}

export function tooManyRequests(message: string, retryAfterSeconds = 1): StatusError {
  return new StatusError(429, 'TooManyRequests', message, { details: { retryAfterSeconds } });
}

export function internalError(message: string, options?: ErrorOptions): StatusError {
  const details = { causes: [{ message }] };
  return new StatusError(500, 'InternalError', `Internal error occurred: ${message}`, { ...options, details });
}

/** Has `Retry-After`, on which clients retry by themselves. Use it only if the request has stored nothing. */
export function unavailable(message: string, options?: ErrorOptions): StatusError {
  return new StatusError(503, 'ServiceUnavailable', message, { ...options, details: { retryAfterSeconds: 1 } });
}

/** Has no `Retry-After`: the request may have taken effect. */
export function timeout(message: string, options?: ErrorOptions): StatusError {
  return new StatusError(504, 'Timeout', `Timeout: ${message}`, options);
}
