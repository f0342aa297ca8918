import { formatLabelSelector, matchesLabels } from '../../../apis/meta/label-selector.js';
import type { LabelRequirement } from '../../../apis/meta/options.js';
import { qualifiedName } from '../../../apis/meta/status.js';
import { apiVersionOf, type KubeObject, type ResourceType } from '../../../apis/meta/types.js';
import { Deadline, withTimeout } from '../../../client/concurrency/deadline.js';
import { discoverTypes } from '../../../client/discovery.js';
import { explain, HostFailure } from '../../../client/errors.js';
import { Informer } from '../../../client/informer.js';
import { HostResource } from '../../../client/resource.js';
import type { Dependencies } from '../generic/dependencies.js';
import { ConfigurationError } from '../generic/matching.js';
import type { ParamKind } from '../generic/types.js';
import { unknownParamKind, type ParamSource, type ParamSources } from './param-selection.js';

const READ_TIMEOUT_MS = 5000;

/** The parameter kinds of policies. Each is watched from its first use until no policy names it. */
export class Params implements ParamSources {
  readonly #deps: Dependencies;
  readonly #sources = new Map<string, WatchedParams>();

  constructor(deps: Dependencies) {
    this.#deps = deps;
  }

  async source(kind: ParamKind, signal: AbortSignal): Promise<ParamSource> {
    const key = kindKey(kind);
    // A CRD that was removed may come back with another plural or scope.
    if (this.#sources.get(key)?.absent) this.#drop(key);
    const known = this.#sources.get(key);
    if (known) return known;
    const type = await readParams(`the resources of ${kind.apiVersion}`, signal, (limit) =>
      this.#discover(kind, limit),
    );
    const source = this.#sources.get(key) ?? new WatchedParams(this.#deps, type);
    this.#sources.set(key, source);
    return source;
  }

  keepOnly(kinds: readonly ParamKind[]): void {
    const used = new Set(kinds.map(kindKey));
    for (const key of this.#sources.keys()) if (!used.has(key)) this.#drop(key);
  }

  #drop(key: string): void {
    this.#sources.get(key)?.stop();
    this.#sources.delete(key);
  }

  async #discover({ apiVersion, kind }: ParamKind, signal: AbortSignal): Promise<ResourceType> {
    const found = (await discoverTypes(this.#deps.host, apiVersion, signal)).find((type) => type.kind === kind);
    if (found) return found;
    throw unknownParamKind({ apiVersion, kind });
  }
}

/** The objects of one parameter kind: from an informer, or from the host while the informer is stale. */
class WatchedParams implements ParamSource {
  readonly namespaced: boolean;
  readonly #informer: Informer;
  readonly #lifetime: Deadline;

  constructor({ host, telemetry, signal }: Dependencies, type: ResourceType) {
    this.namespaced = type.namespaced;
    const resource = new HostResource(host, type);
    this.#informer = new Informer(resource, telemetry, { indexBy: ({ metadata }) => [metadata.namespace ?? ''] });
    this.#lifetime = new Deadline(signal);
    this.#informer.start(this.#lifetime.signal);
  }

  get absent(): boolean {
    return this.#informer.state === 'absent';
  }

  stop(): void {
    this.#lifetime.abort();
    this.#lifetime.release();
  }

  async named(namespace: string, name: string, signal: AbortSignal): Promise<KubeObject | undefined> {
    return this.#informer.ensureFresh()
      ? this.#informer.get(namespace, name)
      : this.#read(signal, (limit) => this.#informer.source.get(namespace, name, { signal: limit }));
  }

  async selected(namespace: string, selector: LabelRequirement[], signal: AbortSignal): Promise<KubeObject[]> {
    if (this.#informer.ensureFresh()) {
      return this.#informer.byIndex(namespace).filter(({ metadata }) => matchesLabels(selector, metadata.labels));
    }
    const { type } = this.#informer.source;
    const query = { labelSelector: formatLabelSelector(selector) };
    const { items } = await this.#read(signal, (limit) =>
      this.#informer.source.list(namespace, { query, signal: limit }),
    );
    return items.map((item) => ({ apiVersion: apiVersionOf(type), kind: type.kind, ...item }));
  }

  #read<T>(signal: AbortSignal, call: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return readParams(qualifiedName(this.#informer.source.type), signal, call);
  }
}

async function readParams<T>(what: string, signal: AbortSignal, call: (signal: AbortSignal) => Promise<T>): Promise<T> {
  try {
    return await withTimeout(signal, READ_TIMEOUT_MS, call);
  } catch (error) {
    throw error instanceof HostFailure ? new ConfigurationError(`cannot read ${what}: ${explain(error)}`) : error;
  }
}

function kindKey({ apiVersion, kind }: ParamKind): string {
  return `${apiVersion} ${kind}`;
}
