import type { Logger } from 'pino';
import { messageOf } from '../../../apis/status.js';
import type { HostClient } from '../../host/client.js';
import { HostError } from '../../host/errors.js';
import { HostResource } from '../../host/resource.js';
import { API_SERVICES } from '../../host/types.js';
import { APPS_GROUP, APPS_VERSION } from '../release.js';

const ANNOTATION = 'apps.cozystack.io/definitions-changed';
const DEBOUNCE_MS = 100;
const TIMEOUT_MS = 10_000;

/**
 * kube-apiserver fetches our discovery and OpenAPI v2 each minute, and at once when the APIService changes. Every
 * replica writes its own time, because a fetch that one of them prompts may reach another that is still behind.
 */
export class DiscoveryNudge {
  readonly #services: HostResource;
  readonly #log: Logger;
  #scheduled = false;
  #toldOfDenial = false;

  constructor(host: HostClient, log: Logger) {
    this.#services = new HostResource(host, API_SERVICES);
    this.#log = log;
  }

  soon(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setTimeout(() => void this.#annotate(), DEBOUNCE_MS).unref();
  }

  async #annotate(): Promise<void> {
    this.#scheduled = false;
    const patch = { metadata: { annotations: { [ANNOTATION]: new Date().toISOString() } } };
    try {
      await this.#services.mergePatch('', `${APPS_VERSION}.${APPS_GROUP}`, patch, {
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
    } catch (error) {
      const refusal = error instanceof HostError ? error : undefined;
      if (refusal?.isMissingObject || (refusal?.isAccessDenied && this.#toldOfDenial)) return;
      this.#toldOfDenial ||= refusal?.isAccessDenied ?? false;
      this.#log.warn(
        `cannot annotate the APIService, so the cluster's discovery may lag by a minute: ${messageOf(error)}`,
      );
    }
  }
}
