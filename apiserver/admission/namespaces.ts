import { NAMESPACES } from '../../apis/meta/builtin-types.js';
import { notFound } from '../../apis/meta/status.js';
import type { KubeObject } from '../../apis/meta/types.js';
import type { HostClient } from '../../client/client.js';
import { Informer } from '../../client/informer.js';
import { HostResource } from '../../client/resource.js';
import type { Telemetry } from '../../client/telemetry.js';
import { readFailure } from '../../client/unavailable.js';
import type { AdmissionRequest } from '../../registry/generic/admission.js';
import { refusal } from './generic/attributes.js';

/** Namespaces from a watch. Whatever would refuse a write, and anything while the watch is lost, is read live. */
export class Namespaces {
  readonly #source: HostResource;
  readonly #informer: Informer;

  constructor(host: HostClient, telemetry: Telemetry) {
    this.#source = new HostResource(host, NAMESPACES);
    this.#informer = new Informer(this.#source, telemetry, { transform: asPoliciesSeeIt });
  }

  start(signal: AbortSignal): void {
    this.#informer.start(signal);
  }

  /** Throws a 404 if it is missing, and a 503 if that cannot be told. */
  async get(name: string, signal: AbortSignal): Promise<KubeObject> {
    return this.#remembered(name) ?? this.#read(name, signal);
  }

  /** NamespaceLifecycle: nothing is written to a missing namespace, nor created in one that is being deleted. */
  async admit(request: AdmissionRequest): Promise<void> {
    const { type, operation, context } = request;
    if (!type.namespaced || operation === 'DELETE') return;
    const name = context.namespace;
    const accepts = ({ metadata }: KubeObject): boolean => operation === 'UPDATE' || !metadata.deletionTimestamp;
    const remembered = this.#remembered(name);
    // One that is remembered as terminating may have been made anew.
    if ((remembered && accepts(remembered)) || accepts(await this.#read(name, context.signal))) return;
    throw refusal(request, `unable to create new content in namespace ${name} because it is being terminated`, [
      { reason: 'NamespaceTerminating', message: `namespace ${name} is being terminated`, field: 'metadata.namespace' },
    ]);
  }

  #remembered(name: string): KubeObject | undefined {
    return this.#informer.state === 'current' ? this.#informer.get('', name) : undefined;
  }

  async #read(name: string, signal: AbortSignal): Promise<KubeObject> {
    const namespace = await this.#source.get('', name, { signal }).catch((error: unknown) => {
      throw readFailure(`the namespace ${JSON.stringify(name)}`, error);
    });
    if (!namespace) throw notFound(NAMESPACES, name);
    return asPoliciesSeeIt(namespace);
  }
}

function asPoliciesSeeIt({ metadata, spec, status }: KubeObject): KubeObject {
  return { metadata: { ...metadata, managedFields: undefined, ownerReferences: undefined }, spec, status };
}
