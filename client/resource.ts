import type { JsonObject } from '../apis/meta/json.js';
import type { KubeObject, ListMeta, ResourceType } from '../apis/meta/types.js';
import type { HostClient, HostRequest, Query } from './client.js';
import { EncodedObject } from './encoded-object.js';
import { HostError } from './errors.js';

export interface HostList<T> {
  metadata: ListMeta;
  items: T[];
}

export interface CallOptions {
  signal: AbortSignal;
  query?: Query;
  /** For a write that is made for a caller's request, the audit ID of that request. */
  auditId?: string;
  /** Asks for `metadata` alone. */
  metadataOnly?: boolean;
}

type Decode = HostRequest['decode'];

const leaveEncoded: Decode = (json) => new EncodedObject(json);

export function metadataAccept(kind: 'PartialObjectMetadata' | 'PartialObjectMetadataList'): { accept: string } {
  return { accept: `application/json;as=${kind};g=meta.k8s.io;v=v1` };
}

/** Uncached calls for one type of object on the host. The namespace is empty for all, or for a cluster-scoped type. */
export class HostResource<T extends KubeObject = KubeObject> {
  readonly client: HostClient;
  readonly type: ResourceType;

  constructor(client: HostClient, type: ResourceType) {
    this.client = client;
    this.type = type;
  }

  path(namespace = '', name = ''): string {
    const { group, version, plural, namespaced } = this.type;
    const root = group ? ['apis', group, version] : ['api', version];
    const scope = namespaced && namespace ? ['namespaces', namespace] : [];
    return `/${[...root, ...scope, plural, ...(name ? [name] : [])].map(encodeURIComponent).join('/')}`;
  }

  /** `undefined` if the object is missing. A 404 because the type is not served is thrown. */
  get(namespace: string, name: string, options: CallOptions): Promise<T | undefined> {
    return this.#get(namespace, name, options);
  }

  /** As `get`, for an object that may be too heavy to parse here. */
  getEncoded(namespace: string, name: string, options: CallOptions): Promise<EncodedObject<T> | undefined> {
    return this.#get(namespace, name, options, leaveEncoded);
  }

  async list(namespace: string, { signal, query, metadataOnly }: CallOptions): Promise<HostList<T>> {
    const headers = metadataOnly ? metadataAccept('PartialObjectMetadataList') : undefined;
    const list = await this.client.request<HostList<T>>({ path: this.path(namespace), query, headers, signal });
    return { metadata: list.metadata, items: list.items ?? [] };
  }

  create(object: T, { signal, query, auditId }: CallOptions): Promise<EncodedObject<T>> {
    const path = this.path(object.metadata.namespace);
    return this.client.request({ method: 'POST', path, query, body: object, signal, auditId, decode: leaveEncoded });
  }

  update(object: T, { signal, query, auditId }: CallOptions): Promise<EncodedObject<T>> {
    const path = this.path(object.metadata.namespace, object.metadata.name);
    return this.client.request({ method: 'PUT', path, query, body: object, signal, auditId, decode: leaveEncoded });
  }

  mergePatch(
    namespace: string,
    name: string,
    patch: JsonObject,
    { signal, query, auditId }: CallOptions,
  ): Promise<EncodedObject<T>> {
    const path = this.path(namespace, name);
    const headers = { 'content-type': 'application/merge-patch+json' };
    return this.client.request({
      method: 'PATCH',
      path,
      query,
      headers,
      body: patch,
      signal,
      auditId,
      decode: leaveEncoded,
    });
  }

  /** The object if the host answers with one, as it does while finalizers hold it. `options` is a DeleteOptions. */
  async delete(
    namespace: string,
    name: string,
    options: JsonObject,
    { signal, auditId }: CallOptions,
  ): Promise<T | undefined> {
    const path = this.path(namespace, name);
    const answer = await this.client.request<T>({ method: 'DELETE', path, body: options, signal, auditId });
    return answer.kind === 'Status' ? undefined : answer;
  }

  async #get<R>(namespace: string, name: string, options: CallOptions, decode?: Decode): Promise<R | undefined> {
    const { signal, query, metadataOnly } = options;
    const headers = metadataOnly ? metadataAccept('PartialObjectMetadata') : undefined;
    try {
      return await this.client.request<R>({ path: this.path(namespace, name), query, headers, signal, decode });
    } catch (error) {
      if (error instanceof HostError && error.isMissingObject) return undefined;
      throw error;
    }
  }
}
