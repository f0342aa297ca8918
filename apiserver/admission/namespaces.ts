import { NAMESPACES } from '../../apis/meta/builtin-types.js';
import { notFound } from '../../apis/meta/status.js';
import type { KubeObject } from '../../apis/meta/types.js';
import { readFailure } from '../../client/errors.js';
import { Informer } from '../../client/informer.js';
import { HostResource } from '../../client/resource.js';
import type { AdmissionRequest } from '../../registry/generic/admission.js';
import { forbiddenWrite } from './generic/attributes.js';
import type { Dependencies } from './generic/dependencies.js';

/** Namespaces from an informer. The host is asked if the informer is stale, or its copy would refuse a write. */
export class Namespaces {
  readonly #informer: Informer;

  constructor({ host, telemetry, signal }: Dependencies) {
    this.#informer = new Informer(new HostResource(host, NAMESPACES), telemetry, { transform: forPolicies });
    this.#informer.start(signal);
  }

  /** Throws a 404 if it is missing, and a 503 if the host cannot be asked. */
  async get(name: string, signal: AbortSignal): Promise<KubeObject> {
    return this.#cached(name) ?? this.#read(name, signal);
  }

  /** NamespaceLifecycle: nothing is written to a missing namespace, nor created in one that is being deleted. */
  async admit(request: AdmissionRequest): Promise<void> {
    const { type, operation, context } = request;
    if (!type.namespaced || operation === 'DELETE') return;
    const name = context.namespace;
    const accepts = ({ metadata }: KubeObject): boolean => operation === 'UPDATE' || !metadata.deletionTimestamp;
    const cached = this.#cached(name);
    // A namespace that is terminating in the cache may have been deleted and created again since.
    if ((cached && accepts(cached)) || accepts(await this.#read(name, context.signal))) return;
    throw forbiddenWrite(request, `unable to create new content in namespace ${name} because it is being terminated`, [
      { reason: 'NamespaceTerminating', message: `namespace ${name} is being terminated`, field: 'metadata.namespace' },
    ]);
  }

  #cached(name: string): KubeObject | undefined {
    return this.#informer.ensureFresh() ? this.#informer.get('', name) : undefined;
  }

  async #read(name: string, signal: AbortSignal): Promise<KubeObject> {
    const namespace = await this.#informer.source.get('', name, { signal }).catch((error: unknown) => {
      throw readFailure(`the namespace ${JSON.stringify(name)}`, error);
    });
    if (!namespace) throw notFound(NAMESPACES, name);
    return forPolicies(namespace);
  }
}

/** The fields that Kubernetes gives a policy as `namespaceObject`. */
export function forPolicies({ metadata, spec, status }: KubeObject): KubeObject {
  return { metadata: { ...metadata, managedFields: undefined, ownerReferences: undefined }, spec, status };
}
