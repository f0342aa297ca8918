import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { APPS_GROUP, APPS_VERSION } from '../apis/apps/release.js';
import { API_SERVICES } from '../apis/meta/builtin-types.js';
import { messageOf } from '../apis/meta/status.js';
import type { HostClient } from '../client/client.js';
import { SingleFlight } from '../client/concurrency/single-flight.js';
import { HostError } from '../client/errors.js';
import { HostResource } from '../client/resource.js';

const ANNOTATION = 'apps.cozystack.io/refreshed';
const DEBOUNCE_MS = 100;
const TIMEOUT_MS = 10_000;
const MAX_WAIT_MS = 500;
/** Under the Go server's permissions every write is denied, so `refreshNow` must not try for each request. */
const PAUSE_AFTER_DENIAL_MS = 2000;

/**
 * Makes kube-apiserver fetch our discovery and OpenAPI v2 at once, by annotating our APIService; otherwise it does so
 * once a minute. Every replica writes, because the fetch that one prompts may reach another that is still behind.
 */
export class ApiServiceRefresher {
  readonly #services: HostResource;
  readonly #log: Logger;
  readonly #writes = new SingleFlight<void>();
  #scheduled = false;
  /** Set while the last try was denied. */
  #deniedAt?: number;

  constructor(host: HostClient, log: Logger) {
    this.#services = new HostResource(host, API_SERVICES);
    this.#log = log;
  }

  refreshSoon(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setTimeout(() => {
      this.#scheduled = false;
      void this.#annotate();
    }, DEBOUNCE_MS).unref();
  }

  /** Never fails, and returns after `MAX_WAIT_MS` even if the write is still under way. */
  async refreshNow(): Promise<void> {
    if (this.#deniedAt !== undefined && performance.now() < this.#deniedAt + PAUSE_AFTER_DENIAL_MS) return;
    const write = this.#writes.join(ANNOTATION, () => this.#annotate());
    await Promise.race([write, sleep(MAX_WAIT_MS, undefined, { ref: false })]);
  }

  async #annotate(): Promise<void> {
    const patch = { metadata: { annotations: { [ANNOTATION]: new Date().toISOString() } } };
    try {
      await this.#services.mergePatch('', `${APPS_VERSION}.${APPS_GROUP}`, patch, {
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      this.#deniedAt = undefined;
    } catch (error) {
      const refusal = error instanceof HostError ? error : undefined;
      const deniedAgain = refusal?.isAccessDenied && this.#deniedAt !== undefined;
      if (refusal?.isAccessDenied) this.#deniedAt = performance.now();
      if (refusal?.isMissingObject || deniedAgain) return;
      this.#log.warn(
        `cannot annotate the APIService, so the cluster's discovery may lag by a minute: ${messageOf(error)}`,
      );
    }
  }
}
