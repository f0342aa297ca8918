import { APPLICATION_SUMMARIES, APPS_GROUP, APPS_VERSION } from '../../apis/apps/release.js';
import type { JsonObject } from '../../apis/meta/json.js';
import type { KubeObject, ObjectMeta, ResourceType } from '../../apis/meta/types.js';
import type { HostClient, HostRequest } from '../../client/client.js';
import { withTimeout } from '../../client/concurrency/deadline.js';
import { discoverTypes, type DiscoveredType } from '../../client/discovery.js';
import { HostError } from '../../client/errors.js';
import { listObjects } from '../../client/pager.js';
import { HostResource } from '../../client/resource.js';
import { describeApplication, type ApplicationRef } from '../../diagnostics/selection.js';
import type { Application } from '../../registry/apps/mapping.js';
import type { FieldState } from '../../registry/apps/platform-defaults/state.js';
import type { ShownRevision } from '../../registry/apps/subresources/history-info.js';
import { withRetries } from './retries.js';

/** Longer than a webhook may take, so that the server's own answer comes first. */
const CALL_TIMEOUT_MS = 65_000;
const SUMMARIES = APPLICATION_SUMMARIES.plural;

export type Defaults = { metadata: ObjectMeta; fields: FieldState[]; lastRefreshGeneration?: number };

export type History = { metadata: ObjectMeta; revisions: ShownRevision[] };

export type Summary = KubeObject & {
  application: { kind: string; name: string };
  status: { ready: string; reason?: string; message?: string; version?: string; workloadsReady?: string };
};

export interface Listener {
  signal: AbortSignal;
  warn: (text: string) => void;
}

/** All that the commands ask of apps.cozystack.io. Every call that is safe to repeat is tried again while the server is busy. */
export class ApplicationsApi {
  readonly kinds: readonly DiscoveredType[];
  readonly signal: AbortSignal;
  readonly #host: HostClient;
  readonly #summaries: DiscoveredType | undefined;
  readonly #warn: Listener['warn'];

  static async discover(host: HostClient, listener: Listener): Promise<ApplicationsApi> {
    const apiVersion = `${APPS_GROUP}/${APPS_VERSION}`;
    const kinds = await withRetries(listener.signal, () =>
      withTimeout(listener.signal, CALL_TIMEOUT_MS, (signal) => discoverTypes(host, apiVersion, signal)),
    );
    if (!kinds.length) throw new Error(`the cluster serves no kind of ${apiVersion}`);
    return new ApplicationsApi(host, kinds, listener);
  }

  private constructor(host: HostClient, types: DiscoveredType[], { signal, warn }: Listener) {
    this.kinds = types.filter(({ plural }) => plural !== SUMMARIES);
    this.#summaries = types.find(({ plural }) => plural === SUMMARIES);
    this.signal = signal;
    this.#host = host;
    this.#warn = warn;
  }

  /** Throws if the server lacks it. `advice` ends the message. */
  requireSubresource(name: string, advice: string): void {
    if (!this.kinds.some(({ subresources }) => subresources.includes(name)))
      throw olderServer(`"${name}" subresource`, advice);
  }

  summaries(namespace: string, labelSelector: string): Promise<Summary[]> {
    if (!this.#summaries) throw olderServer(`resource "${SUMMARIES}"`, 'Name one application, as KIND/NAME');
    const resource = new HostResource<Summary>(this.#host, this.#summaries);
    return withRetries(this.signal, async () => {
      const found: Summary[] = [];
      for await (const summary of listObjects(resource, { namespace, labelSelector }, this.signal)) found.push(summary);
      return found;
    });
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

  history(ref: ApplicationRef): Promise<History | undefined> {
    return withRetries(this.signal, () => this.#call(ref, '/history'));
  }

  /** Stores that revision's spec again, if the application is still at that version. */
  restore(
    ref: ApplicationRef,
    revision: number,
    { uid, resourceVersion }: ObjectMeta,
    dryRun = false,
  ): Promise<History | undefined> {
    const query = { fieldManager: 'cozy-undo', dryRun: dryRun ? 'All' : undefined };
    return this.#call(ref, '/history', {
      method: 'POST',
      query,
      body: { metadata: { uid, resourceVersion }, revision },
    });
  }

  /**
   * Sends a merge patch that is safe to repeat: to the application, or else to `target`, an object of its namespace.
   * kustomize-controller undoes the work of a `fieldManager` that starts with "kubectl".
   */
  patch(
    ref: ApplicationRef,
    body: JsonObject,
    fieldManager: string,
    target?: { type: ResourceType; name: string },
  ): Promise<Application | undefined> {
    const path = target && new HostResource(this.#host, target.type).path(ref.namespace, target.name);
    const headers = { 'content-type': 'application/merge-patch+json' };
    const request = { method: 'PATCH', path, query: { fieldManager }, headers, body, repeatable: true } as const;
    return withRetries(this.signal, () => this.#call(ref, '', request));
  }

  async #call<T>(ref: ApplicationRef, subresource: string, request: Partial<HostRequest> = {}): Promise<T | undefined> {
    const path = request.path ?? this.#resource(ref.kind).path(ref.namespace, ref.name) + subresource;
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

function olderServer(lack: string, advice: string): Error {
  return new Error(
    `the server of ${APPS_GROUP} has no ${lack}: it is Cozystack's Go server, or an older cozy-apiserver. ${advice}`,
  );
}
