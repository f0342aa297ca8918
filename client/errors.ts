import { isObject, type Json } from '../apis/meta/json.js';
import { messageOf, unavailable, type Status } from '../apis/meta/status.js';

/** A call to the host failed. Never shown to a caller as it is: it speaks of backing objects and of our account. */
export abstract class HostFailure extends Error {
  /** The message without the request, whose path names the backing object. */
  readonly why: string;

  constructor(request: string, why: string, options?: ErrorOptions) {
    super(`${request}: ${why}`, options);
    this.why = why;
  }
}

/** The host answered, and not with success. */
export class HostError extends HostFailure {
  readonly code: number;
  /** The seconds of its `Retry-After` header. */
  readonly retryAfter: number | undefined;
  /** Empty if the body was no Status. Kept out of logs, since a refusal can quote the object. */
  readonly #status: Partial<Status>;

  constructor(request: string, code: number, body: Json | undefined, retryAfter?: number) {
    const status = isObject(body) && body['kind'] === 'Status' ? (body as Partial<Status>) : {};
    super(request, `the cluster answered ${code}${status.reason ? ` ${status.reason}` : ''}`);
    this.code = code;
    this.retryAfter = retryAfter;
    this.#status = status;
  }

  get status(): Partial<Status> {
    return this.#status;
  }

  /** The object or its namespace is missing. A type that is not served also gives 404, but names nothing. */
  get isMissingObject(): boolean {
    return this.code === 404 && Boolean(this.#status.details?.name);
  }

  get isMissingType(): boolean {
    return this.code === 404 && !this.isMissingObject;
  }

  /**
   * Authentication or RBAC refused the server's own account, as opposed to admission or a quota refusing the object.
   */
  get isAccessDenied(): boolean {
    if (this.code === 401) return true;
    return (
      this.code === 403 && /(^|forbidden: )User ".*" cannot \S+ (resource|path) "/.test(this.#status.message ?? '')
    );
  }
}

/** The host gave no usable answer: the connection failed, the time ran out, or the body was damaged. */
export class HostUnreachable extends HostFailure {
  /** False only if the request certainly never left, so that a write cannot have happened. */
  readonly sent: boolean;

  constructor(request: string, why: string, sent: boolean, options?: ErrorOptions) {
    super(request, why, options);
    this.sent = sent;
  }
}

export function hostAnswered(error: unknown, code: number): error is HostError {
  return error instanceof HostError && error.code === code;
}

const DENIED = "the cluster denies cozy-apiserver's own service account, not you";

/** Names the call to the host that failed, and why, without quoting an object. Other errors give their own message. */
export function explain(failure: unknown): string {
  if (!(failure instanceof HostError)) return messageOf(failure);
  if (failure.isAccessDenied) return `${DENIED}: ${failure.status.message ?? failure.message}`;
  return failure.isMissingType ? `${failure.message}: that type of object is not installed` : failure.message;
}

/** As `explain`, but without the request's path, which names a backing object that the caller does not know. */
export function explainToCaller(failure: HostFailure): string {
  if (!(failure instanceof HostError)) return failure.why;
  if (failure.code === 401)
    return `${DENIED}; its token is refused, and "cozy-apiserver doctor" checks that the account exists`;
  if (failure.isAccessDenied)
    return `${DENIED}; for an administrator, "cozy-apiserver doctor" names the RBAC permission that it lacks`;
  return failure.isMissingType ? 'the type of object that it is kept in is not installed' : failure.why;
}

/**
 * What a caller is told when a read that its request needs has failed: 503, never the host's own 403 or 404.
 * Any other error passes through.
 */
export function readFailure(what: string, error: unknown): unknown {
  return error instanceof HostFailure
    ? unavailable(`cannot read ${what}: ${explainToCaller(error)}`, { cause: error })
    : error;
}
