import { APPS_GROUP, APPS_VERSION } from '../../apis/apps/release.js';
import type { ObjectMeta } from '../../apis/meta/types.js';
import type { HostClient, HostRequest } from '../../client/client.js';
import { withTimeout } from '../../client/concurrency/deadline.js';
import { discoverTypes, type DiscoveredType } from '../../client/discovery.js';
import { HostError } from '../../client/errors.js';
import { listObjects } from '../../client/pager.js';
import { HostResource } from '../../client/resource.js';
import { describeApplication, type ApplicationRef } from '../../diagnostics/selection.js';
import type { Application } from '../../registry/apps/mapping.js';
import type { FieldState } from '../../registry/apps/platform-defaults/state.js';
import { withRetries } from './retries.js';

/** Longer than a webhook may take, so that the server's own answer comes first. */
const CALL_TIMEOUT_MS = 65_000;

export type Defaults = { metadata: ObjectMeta; fields: FieldState[]; lastRefreshGeneration?: number };

export interface Listener {
  signal: AbortSignal;
  warn: (text: string) => void;
}

/** All that refresh asks of apps.cozystack.io. Every call but `take` is tried again while the server is busy. */
export class ApplicationsApi {
  readonly kinds: readonly DiscoveredType[];
  readonly signal: AbortSignal;
  readonly #host: HostClient;
  readonly #warn: Listener['warn'];

  static async discover(host: HostClient, listener: Listener): Promise<ApplicationsApi> {
    const apiVersion = `${APPS_GROUP}/${APPS_VERSION}`;
    const kinds = await withRetries(listener.signal, () =>
      withTimeout(listener.signal, CALL_TIMEOUT_MS, (signal) => discoverTypes(host, apiVersion, signal)),
    );
    if (!kinds.length) throw new Error(`the cluster serves no kind of ${apiVersion}`);
    if (!kinds.some(({ subresources }) => subresources.includes('defaults'))) {
      throw new Error(
        `the server of ${APPS_GROUP} has no "defaults" subresource: it is Cozystack's Go server, or an older cozy-apiserver. drift works with those too`,
      );
    }
    return new ApplicationsApi(host, kinds, listener);
  }

  private constructor(host: HostClient, kinds: DiscoveredType[], { signal, warn }: Listener) {
    this.kinds = kinds;
    this.signal = signal;
    this.#host = host;
    this.#warn = warn;
  }

  /** The applications without their specs, which a fleet has too much of to keep. */
  list(kind: string, namespace: string, labelSelector: string): Promise<Application[]> {
    return withRetries(this.signal, async () => {
      const found: Application[] = [];
      for await (const { metadata, status } of listObjects(
        this.#resource(kind),
        { namespace, labelSelector },
        this.signal,
      )) {
        found.push({ metadata: { ...metadata, annotations: undefined, managedFields: undefined }, status });
      }
      return found;
    });
  }

  /** `undefined` if it does not exist. */
  get(ref: ApplicationRef, signal = this.signal): Promise<Application | undefined> {
    return withRetries(signal, () => this.#call(ref, '', { signal }));
  }

  defaults(ref: ApplicationRef): Promise<Defaults | undefined> {
    return withRetries(this.signal, () => this.#call(ref, '/defaults'));
  }

  dryRun(ref: ApplicationRef, paths: string[]): Promise<Defaults | undefined> {
    const request = { method: 'POST', query: { dryRun: 'All' }, body: { paths }, repeatable: true } as const;
    return withRetries(this.signal, () => this.#call(ref, '/defaults', request));
  }

  /** Takes these very values, if the application is still at that version. */
  take(ref: ApplicationRef, fields: FieldState[], { uid, resourceVersion }: ObjectMeta): Promise<Defaults | undefined> {
    const body = { metadata: { uid, resourceVersion }, paths: fields.map(({ path }) => path), fields };
    return this.#call(ref, '/defaults', { method: 'POST', body });
  }

  async #call<T>(ref: ApplicationRef, subresource: string, request: Partial<HostRequest> = {}): Promise<T | undefined> {
    const path = this.#resource(ref.kind).path(ref.namespace, ref.name) + subresource;
    const onWarning = (text: string): void => this.#warn(`${describeApplication(ref)}: ${text}`);
    try {
      return await withTimeout(request.signal ?? this.signal, CALL_TIMEOUT_MS, (signal) =>
        this.#host.request<T>({ ...request, path, onWarning, signal }),
      );
    } catch (error) {
      if (error instanceof HostError && error.isMissingObject) return undefined;
      throw error;
    }
  }

  #resource(kind: string): HostResource<Application> {
    return new HostResource(
      this.#host,
      this.kinds.find((type) => type.kind === kind)!,
    );
  }
}
