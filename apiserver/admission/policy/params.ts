import { formatLabelSelector, matchesLabels } from '../../../apis/meta/label-selector.js';
import type { LabelRequirement } from '../../../apis/meta/options.js';
import { qualifiedName } from '../../../apis/meta/status.js';
import { apiVersionOf, parseApiVersion, type KubeObject, type ResourceType } from '../../../apis/meta/types.js';
import { Deadline, withTimeout } from '../../../client/concurrency/deadline.js';
import { discoverTypes } from '../../../client/discovery.js';
import { explain, HostFailure } from '../../../client/errors.js';
import { Informer } from '../../../client/informer.js';
import { HostResource } from '../../../client/resource.js';
import type { RequestContext } from '../../../registry/generic/resource.js';
import type { Dependencies } from '../generic/dependencies.js';
import { ConfigurationError } from '../generic/matching.js';
import type { ParamKind } from '../generic/types.js';
import type { Binding } from './compile.js';

const READ_TIMEOUT_MS = 5000;

/** The parameter kinds of policies. Each is watched from its first use until no policy names it. */
export class Params {
  readonly #deps: Dependencies;
  readonly #sources = new Map<string, ParamSource>();

  constructor(deps: Dependencies) {
    this.#deps = deps;
  }

  /** Throws a `ConfigurationError` unless the host is known to serve the kind. */
  async source(kind: ParamKind, signal: AbortSignal): Promise<ParamSource> {
    const key = kindKey(kind);
    // A CRD that was removed may come back with another plural or scope.
    if (this.#sources.get(key)?.absent) this.#drop(key);
    const known = this.#sources.get(key);
    if (known) return known;
    const type = await readParams(`the resources of ${kind.apiVersion}`, signal, (limit) =>
      this.#discover(kind, limit),
    );
    const source = this.#sources.get(key) ?? new ParamSource(this.#deps, type);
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
    const { group, version } = parseApiVersion(apiVersion);
    throw new ConfigurationError(
      `failed to find resource referenced by paramKind: '${group}/${version}, Kind=${kind}'`,
    );
  }
}

/** The objects of one parameter kind: from an informer, or from the host while the informer is stale. */
export class ParamSource {
  readonly #informer: Informer;
  readonly #lifetime: Deadline;

  constructor({ host, telemetry, signal }: Dependencies, type: ResourceType) {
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

  /** The policy runs once for each of these. `undefined` without a `paramRef`. Throws a `ConfigurationError`. */
  async collect({ paramRef, paramSelector }: Binding, context: RequestContext): Promise<KubeObject[] | undefined> {
    if (!paramRef) return undefined;
    if (paramSelector instanceof ConfigurationError) throw paramSelector;
    const namespace = this.#namespace(paramRef.namespace, context.namespace);
    const params = paramRef.name
      ? await this.#named(namespace, paramRef.name, context.signal)
      : await this.#selected(namespace, paramSelector, context.signal);
    if (params.length === 0 && paramRef.parameterNotFoundAction === 'Deny') {
      throw new ConfigurationError('no params found for policy binding with `Deny` parameterNotFoundAction');
    }
    return params;
  }

  #namespace(given: string | undefined, ofRequest: string): string {
    if (!this.#informer.source.type.namespaced) {
      if (!given) return '';
      throw new ConfigurationError('paramRef.namespace must not be provided for a cluster-scoped `paramKind`');
    }
    const namespace = given || ofRequest;
    if (namespace) return namespace;
    throw new ConfigurationError(
      'cannot use namespaced paramRef in policy binding that matches cluster-scoped resources',
    );
  }

  async #named(namespace: string, name: string, signal: AbortSignal): Promise<KubeObject[]> {
    const param = this.#informer.ensureFresh()
      ? this.#informer.get(namespace, name)
      : await this.#read(signal, (limit) => this.#informer.source.get(namespace, name, { signal: limit }));
    return param ? [param] : [];
  }

  async #selected(namespace: string, selector: LabelRequirement[], signal: AbortSignal): Promise<KubeObject[]> {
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
