import type { AccessAttributes, Decision, ResourceAttributes } from '../../apis/meta/authorization.js';
import type { UserInfo } from '../../apis/meta/types.js';
import type { HostClient } from '../../client/client.js';
import { Reviews } from '../../client/reviews.js';
import { isMaster } from '../authentication/users.js';
import type { Authorizer } from './authorizer.js';

export interface AuthorizerOptions {
  /** Exact, or a prefix that ends in `*`. */
  alwaysAllowPaths: readonly string[];
  allowedTtlMs: number;
  deniedTtlMs: number;
}

interface AccessReviewStatus {
  allowed?: boolean;
  denied?: boolean;
  reason?: string;
}

const ALLOWED: Decision = { allowed: true, reason: '' };

/** Leaves each decision to the host, by SubjectAccessReview. */
export function delegatedAuthorizer(host: HostClient, options: AuthorizerOptions): Authorizer {
  const reviews = new Reviews<AccessReviewStatus>(host, {
    apiVersion: 'authorization.k8s.io/v1',
    kind: 'SubjectAccessReview',
    purpose: 'check your permissions',
    ttlMs: ({ allowed }) => (allowed ? options.allowedTtlMs : options.deniedTtlMs),
  });
  const isAlwaysAllowed = (path: string): boolean =>
    options.alwaysAllowPaths.some((one) => (one.endsWith('*') ? path.startsWith(one.slice(0, -1)) : path === one));

  async function authorize(user: UserInfo, attributes: AccessAttributes, signal: AbortSignal): Promise<Decision> {
    if (isMaster(user) || ('path' in attributes && isAlwaysAllowed(attributes.path))) return ALLOWED;
    const spec = {
      user: user.username,
      uid: user.uid,
      groups: user.groups,
      extra: user.extra,
      nonResourceAttributes: 'path' in attributes ? attributes : undefined,
      resourceAttributes: 'path' in attributes ? undefined : toResourceAttributes(attributes),
    };
    const { allowed, denied, reason = '' } = await reviews.ask(JSON.stringify(spec), spec, signal);
    return { allowed: allowed === true && !denied, reason };
  }
  return { authorize };
}

/** Leaves out selector requirements that a review cannot express. That is safe: it asks for access to more objects. */
function toResourceAttributes({ labelSelector = [], fieldSelector = [], ...attributes }: ResourceAttributes): object {
  if (labelSelector.length === 0 && fieldSelector.length === 0) return attributes;
  const labels = labelSelector.filter(({ operator }) => operator !== 'Gt' && operator !== 'Lt');
  const fields = fieldSelector.filter(({ key }) => key).map(({ value, ...rest }) => ({ ...rest, values: [value] }));
  return {
    ...attributes,
    labelSelector: labels.length > 0 ? { requirements: labels } : undefined,
    fieldSelector: fields.length > 0 ? { requirements: fields } : undefined,
  };
}
