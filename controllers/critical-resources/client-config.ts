import { randomBytes } from 'node:crypto';
import { certificateBlocks } from '../../apis/codec/pem.js';
import { unavailable } from '../../apis/meta/status.js';
import { servesAnyGroup, type ApiService } from '../../registry/protection/critical/api-services.js';
import type { ClientConfig } from './webhooks.js';

const PATH_PREFIX = '/critical-resources/';
const SECRET_BYTES = 32;
const SECRET_PATH = new RegExp(`^${PATH_PREFIX}[0-9a-f]{${SECRET_BYTES * 2}}$`);
const MAX_CERTIFICATES = 32;

export interface ClientConfigSources {
  aggregated: readonly ApiService[];
  ownGroups: readonly string[];
  certificatePem: string;
  /** The `clientConfig` of the stored ValidatingWebhookConfiguration. */
  stored: Partial<ClientConfig> | undefined;
}

/**
 * The webhook authenticates no caller, so its path is a secret. The replica that creates the configuration picks it.
 */
export function secretPathOf(stored: Partial<ClientConfig> | undefined): string | undefined {
  const path = stored?.service?.path ?? '';
  return SECRET_PATH.test(path) ? path : undefined;
}

/** Points the webhook at the Service and the CA of our APIService. */
export function clientConfigFor({ aggregated, ownGroups, certificatePem, stored }: ClientConfigSources): ClientConfig {
  const { service, caBundle } = aggregated.find((one) => servesAnyGroup(one, ownGroups))?.spec ?? {};
  if (!service) throw unavailable('no APIService leads to this server, so the webhook has no address');
  const path = secretPathOf(stored) ?? PATH_PREFIX + randomBytes(SECRET_BYTES).toString('hex');
  return {
    service: { namespace: service.namespace, name: service.name, port: service.port ?? 443, path },
    caBundle: caBundle ?? withCertificate(stored?.caBundle ?? '', certificatePem),
  };
}

/** A webhook cannot skip TLS verification. If the APIService has no CA, each replica adds its own certificate. */
function withCertificate(bundle: string, pem: string): string {
  const known = certificateBlocks(Buffer.from(bundle, 'base64').toString());
  const [own] = certificateBlocks(pem);
  if (!own || known.includes(own)) return bundle;
  return Buffer.from(`${[...known, own].slice(-MAX_CERTIFICATES).join('\n')}\n`).toString('base64');
}
