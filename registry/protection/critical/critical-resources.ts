import { CRITICAL_RESOURCES, type CriticalResource } from '../../../apis/protection/types.js';
import type { HostClient } from '../../../client/client.js';
import { HostError, readFailure } from '../../../client/errors.js';
import { HostResource } from '../../../client/resource.js';

/** Every CriticalResource, read live. There are none while the CRD is not installed; any other failure is a 503. */
export async function readCriticalResources(host: HostClient, signal: AbortSignal): Promise<CriticalResource[]> {
  try {
    return (await new HostResource<CriticalResource>(host, CRITICAL_RESOURCES).list('', { signal })).items;
  } catch (error) {
    if (error instanceof HostError && error.isMissingType) return [];
    throw readFailure('the CriticalResources', error);
  }
}
