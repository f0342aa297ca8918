import { celAuthorizer, toCel, type AccessCheck, type Bindings, type CelValue } from '../../../apis/cel/environment.js';
import { nonEmpty, type JsonObject } from '../../../apis/meta/json.js';
import { forbidden, messageOf, unavailable, type StatusDetails, type StatusError } from '../../../apis/meta/status.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { policyView } from '../../../openapi/defaulting/policy-view.js';
import type { AdmissionRequest } from '../../../registry/generic/admission.js';
import type { Authorizer } from '../../authorization/authorizer.js';

export interface Lookups {
  authorizer: Authorizer;
  /** Throws a 404 if it is missing, and a 503 if the host cannot be asked. */
  namespace(name: string, signal: AbortSignal): Promise<KubeObject>;
}

/** One write under admission. Its namespace and its CEL variables are worked out on first use, and then kept. */
export class Attributes {
  readonly #lookups: Lookups;
  #request: AdmissionRequest;
  #namespace?: Promise<KubeObject>;
  #authorizer?: CelValue;
  #bindings?: Bindings;

  constructor(request: AdmissionRequest, lookups: Lookups) {
    this.#request = request;
    this.#lookups = lookups;
  }

  get request(): AdmissionRequest {
    return this.#request;
  }

  replaceObject(object: KubeObject): void {
    this.#request = { ...this.#request, object };
    this.#bindings = undefined;
  }

  /** The same write, with its objects as a policy sees them: without the nulls that a CRD would not hold. */
  withPolicyViews(): Attributes {
    const { type, object, oldObject } = this.#request;
    const view = (one: KubeObject | undefined): KubeObject | undefined =>
      one && (policyView(type.schema, one) as KubeObject);
    const viewed = new Attributes(
      { ...this.#request, object: view(object), oldObject: view(oldObject) },
      this.#lookups,
    );
    viewed.#namespace = this.#namespace;
    viewed.#authorizer = this.#authorizer ??= this.#celAuthorizer();
    return viewed;
  }

  /** `undefined` for a cluster-scoped resource. */
  namespace(): Promise<KubeObject> | undefined {
    const { type, context } = this.#request;
    if (!type.namespaced) return undefined;
    return (this.#namespace ??= this.#lookups.namespace(context.namespace, context.signal));
  }

  /** The CEL variables that every expression has. */
  get bindings(): Bindings {
    return (this.#bindings ??= {
      object: toCel(this.#request.object),
      oldObject: toCel(this.#request.oldObject),
      request: toCel({ uid: '', ...describeRequest(this.#request) }),
      namespaceObject: null,
      authorizer: (this.#authorizer ??= this.#celAuthorizer()),
    });
  }

  #celAuthorizer(): CelValue {
    const { context, type, name } = this.#request;
    // A check that fails must fail the write. If it read as "not allowed", a match condition could skip its policy.
    const check: AccessCheck = (user, attributes) =>
      this.#lookups.authorizer.authorize(user, attributes, context.signal).catch((cause: unknown) => {
        throw unavailable(`cannot make the authorization check of an admission expression: ${messageOf(cause)}`, {
          cause,
        });
      });
    const requestResource = { group: type.group, resource: type.plural, namespace: context.namespace, name };
    return celAuthorizer({ user: context.user, requestResource, check });
  }
}

/** The `request` of an AdmissionReview, without its `uid` and its objects. */
export function describeRequest(request: AdmissionRequest): JsonObject {
  const { context, type, subresource, operation, name, dryRun, options } = request;
  const { group, version } = type;
  const kind = { group, version, kind: type.kind };
  const resource = { group, version, resource: type.plural };
  const { username, uid, groups, extra } = context.user;
  return {
    kind,
    resource,
    requestKind: kind,
    requestResource: resource,
    requestSubResource: subresource,
    name: name || undefined,
    namespace: context.namespace || undefined,
    operation,
    userInfo: {
      username,
      uid: uid || undefined,
      groups: nonEmpty(groups),
      extra: extra && Object.keys(extra).length ? extra : undefined,
    },
    object: null,
    oldObject: null,
    dryRun,
    options,
  };
}

/** A 403 for the write. An object whose name has not been generated yet is called by its `generateName`. */
export function forbiddenWrite(request: AdmissionRequest, why: string, causes?: StatusDetails['causes']): StatusError {
  const { name, generateName } = request.object?.metadata ?? {};
  return forbidden(request.type, request.name || name || generateName || 'Unknown', why, causes);
}
