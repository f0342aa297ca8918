import { APPS_VERSION } from '../../../apis/apps/release.js';
import { objectKey } from '../../../apis/meta/types.js';
import {
  servesAnyGroup,
  type ApiService,
  type ServiceRef,
} from '../../../registry/protection/critical/api-services.js';

export const COZYSTACK_SERVICE: ServiceRef = { namespace: 'cozy-system', name: 'cozystack-api' };

/**
 * Annotations by which a Service that has no Pods, such as that of `dev`, says how its server runs: the username of its
 * account, and its arguments as a JSON list.
 */
export const ACCOUNT_ANNOTATION = 'apps.cozystack.io/server-account';
export const ARGS_ANNOTATION = 'apps.cozystack.io/server-args';

/** The Services that the APIServices of these groups point at, or Cozystack's usual Service if there are none. */
export function ownServices(apiServices: readonly ApiService[], groups: readonly string[]): ServiceRef[] {
  const services = apiServices.filter((one) => isOurs(one, groups)).flatMap(({ spec }) => spec.service ?? []);
  return services.length ? [...new Map(services.map((one) => [objectKey(one), one])).values()] : [COZYSTACK_SERVICE];
}

export function isOurs(apiService: ApiService, groups: readonly string[]): boolean {
  return apiService.spec.version === APPS_VERSION && servesAnyGroup(apiService, groups);
}
