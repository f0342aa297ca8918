import { LRUCache } from 'lru-cache';
import { SERVICES } from '../../../apis/meta/builtin-types.js';
import type { ObjectMeta } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import { HostFailure } from '../../../client/errors.js';
import { HostResource } from '../../../client/resource.js';
import type { ServiceReference, WebhookSpec } from '../generic/types.js';

type Service = { metadata: ObjectMeta; spec?: { type?: string; externalName?: string } };

export interface Endpoint {
  /** Its host is the name that the certificate must carry. */
  url: URL;
  /** For an ExternalName Service, the host to connect to instead. */
  externalName?: string;
}

const LOOKUP_TTL_MS = 1000;
const LOOKUP_TIMEOUT_MS = 500;

/** Finds where a webhook listens. */
export class EndpointResolver {
  readonly #services: HostResource<Service>;
  readonly #lookups = new LRUCache<string, Promise<string | undefined>>({ max: 256, ttl: LOOKUP_TTL_MS });

  constructor(host: HostClient) {
    this.#services = new HostResource(host, SERVICES);
  }

  /** Throws if the Service does not exist. */
  async resolve({ url = '', service }: WebhookSpec['clientConfig']): Promise<Endpoint> {
    if (!service) return { url: new URL(url) };
    const { name, namespace, port = 443, path = '' } = service;
    const address = new URL(`https://${name}.${namespace}.svc:${port}`);
    address.pathname = path;
    const lookup = this.#lookups.get(address.hostname) ?? this.#externalName(service);
    this.#lookups.set(address.hostname, lookup, { noUpdateTTL: true });
    return { url: address, externalName: await lookup };
  }

  async #externalName({ namespace, name }: ServiceReference): Promise<string | undefined> {
    try {
      // Several writes share this read, so no one of them may cancel it.
      const service = await this.#services.get(namespace, name, { signal: AbortSignal.timeout(LOOKUP_TIMEOUT_MS) });
      if (!service) throw new Error(`service ${JSON.stringify(name)} not found`);
      return service.spec?.type === 'ExternalName' ? service.spec.externalName : undefined;
    } catch (error) {
      // If the Service cannot be read, the call goes to its `.svc` name, which the cluster's DNS resolves.
      if (error instanceof HostFailure) return undefined;
      throw error;
    }
  }
}
