import type { AccessAttributes, Decision, ResourceAttributes } from '../../meta/authorization.js';
import { parseFieldSelector } from '../../meta/field-selector.js';
import { parseLabelSelector } from '../../meta/label-selector.js';
import { isDns1123Label, isDns1123Subdomain } from '../../meta/names.js';
import { StatusError } from '../../meta/status.js';
import type { UserInfo } from '../../meta/types.js';
import type { Meter } from '../runtime/cost.js';
import { CelError, Pause } from '../runtime/errors.js';
import { method, type Overload } from '../runtime/overloads.js';
import { CelObject, type CelValue } from '../runtime/values.js';

/** Kubernetes' cost for one check. The limit of an expression has room for two. */
const CHECK_COST = 350_000;

type ResourceRef = Omit<ResourceAttributes, 'verb'>;

/** If `error` is set, the decision's `errored()` is true. */
type AccessDecision = Decision & { error?: string };

/** `user` is the caller, or a service account that the expression names. */
export type AccessCheck = (user: UserInfo, attributes: AccessAttributes) => Promise<AccessDecision>;

/**
 * The value to bind as `authorizer`. It caches decisions, so share one among the expressions of a request, and never
 * between requests.
 */
export function celAuthorizer(options: { user: UserInfo; requestResource: ResourceRef; check: AccessCheck }): CelValue {
  const principal = { user: options.user, check: options.check, decisions: new Map<string, AccessDecision>() };
  const requestResource = new ResourceCheck(principal, options.requestResource);
  return new Authorizer(principal, new Map([['requestResource', requestResource]]));
}

/** Whose access is checked, and the decisions that this request has fetched so far. */
type Principal = { user: UserInfo; check: AccessCheck; decisions: Map<string, AccessDecision> };

abstract class AuthorizerValue<T> extends CelObject {
  readonly principal: Principal;
  readonly subject: T;

  constructor(principal: Principal, subject: T) {
    super();
    this.principal = principal;
    this.subject = subject;
  }
}

class Authorizer extends AuthorizerValue<ReadonlyMap<CelValue, CelValue> | undefined> {
  readonly type = 'kubernetes.authorization.Authorizer';
  override readonly fields = this.subject;
}

class PathCheck extends AuthorizerValue<string> {
  readonly type = 'kubernetes.authorization.PathCheck';
}

class GroupCheck extends AuthorizerValue<string> {
  readonly type = 'kubernetes.authorization.GroupCheck';
}

class ResourceCheck extends AuthorizerValue<ResourceRef> {
  readonly type = 'kubernetes.authorization.ResourceCheck';

  narrowed(change: Partial<ResourceRef>): ResourceCheck {
    return new ResourceCheck(this.principal, { ...this.subject, ...change });
  }
}

class CelDecision extends AuthorizerValue<AccessDecision> {
  readonly type = 'kubernetes.authorization.Decision';
}

function serviceAccount({ principal }: Authorizer, namespace: string, name: string): Authorizer {
  if (!isDns1123Subdomain(name)) throw new CelError('Invalid service account name');
  if (!isDns1123Label(namespace)) throw new CelError('Invalid service account namespace');
  const groups = ['system:serviceaccounts', `system:serviceaccounts:${namespace}`];
  const user = { username: `system:serviceaccount:${namespace}:${name}`, groups };
  return new Authorizer({ ...principal, user }, undefined);
}

function requireText(what: string, text: string): string {
  if (text.trim() === '') throw new CelError(`${what} must not be empty`);
  return text;
}

/** As in Kubernetes, a malformed selector is dropped, so the check asks for access to more objects, not fewer. */
function selector<T>(parse: (text: string) => T[], text: string, meter: Meter): T[] | undefined {
  meter.charge(50 + text.length * 10);
  try {
    return text === '' ? undefined : parse(text);
  } catch (error) {
    if (error instanceof StatusError) return undefined;
    throw error;
  }
}

function decision(principal: Principal, attributes: AccessAttributes, meter: Meter): CelDecision {
  meter.charge(CHECK_COST);
  const { user, check, decisions } = principal;
  const key = JSON.stringify([user, attributes]);
  const known = decisions.get(key);
  if (known) return new CelDecision(principal, known);
  throw new Pause(async () => void decisions.set(key, await check(user, attributes)));
}

export const AUTHORIZER: Overload[] = [
  method('serviceAccount', [Authorizer, 'string', 'string'], serviceAccount),
  method('path', [Authorizer, 'string'], ({ principal }, path) => new PathCheck(principal, requireText('path', path))),
  method('group', [Authorizer, 'string'], ({ principal }, group) => new GroupCheck(principal, group)),
  method('resource', [GroupCheck, 'string'], ({ principal, subject: group }, resource) => {
    return new ResourceCheck(principal, { group, resource: requireText('resource', resource) });
  }),
  ...['subresource', 'namespace', 'name'].map((part) =>
    method(part, [ResourceCheck, 'string'], (check, value) => check.narrowed({ [part]: value })),
  ),
  method('labelSelector', [ResourceCheck, 'string'], (check, text, meter) =>
    check.narrowed({ labelSelector: selector(parseLabelSelector, text, meter) }),
  ),
  method('fieldSelector', [ResourceCheck, 'string'], (check, text, meter) =>
    check.narrowed({ fieldSelector: selector(parseFieldSelector, text, meter) }),
  ),
  method('check', [PathCheck, 'string'], ({ principal, subject: path }, verb, meter) =>
    decision(principal, { verb, path }, meter),
  ),
  method('check', [ResourceCheck, 'string'], ({ principal, subject }, verb, meter) =>
    decision(principal, { ...subject, verb, version: '*' }, meter),
  ),
  method('allowed', [CelDecision], ({ subject }) => subject.allowed),
  method('reason', [CelDecision], ({ subject }) => subject.reason),
  method('errored', [CelDecision], ({ subject }) => subject.error !== undefined),
  method('error', [CelDecision], ({ subject }) => subject.error ?? ''),
];
