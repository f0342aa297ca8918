import { matchesLabels, parseLabelSelector } from '../../../apis/meta/label-selector.js';
import type { DeleteOptions, LabelRequirement } from '../../../apis/meta/options.js';
import { alreadyExists } from '../../../apis/meta/status.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import type { RequestContext } from '../resource.js';
import type { Storage } from '../storage/storage.js';
import { failedRead, WriteConflict, failedWrite } from './errors.js';
import type { Mapping, Strategy } from './strategy.js';

/** The storage as one resource sees it: its own backing objects only, by their served names, with errors in its terms. */
export class BackingObjects<B extends KubeObject> {
  readonly #strategy: Strategy<B>;
  readonly #mapping: Mapping<B>;
  readonly #storage: Storage<B>;
  readonly #selector: LabelRequirement[];

  constructor(strategy: Strategy<B>, storage: Storage<B>) {
    this.#strategy = strategy;
    this.#mapping = strategy.mapping;
    this.#storage = storage;
    this.#selector = parseLabelSelector(strategy.mapping.labelSelector);
  }

  /** What the cache holds, as `Storage.peek` gives it. */
  peek(namespace: string, name: string): { backing: B | undefined } | undefined {
    const cached = this.#peekAt(namespace, this.#mapping.backingName(name));
    if (!cached || cached.backing) return cached;
    const fallbackName = this.#mapping.fallbackName?.(name);
    return fallbackName === undefined ? cached : this.#peekAt(namespace, fallbackName);
  }

  async get(context: RequestContext, name: string): Promise<B | undefined> {
    return this.#owned(await this.#getAt(context, name)) ?? this.#getByFallbackName(context, name);
  }

  /** Lists show an object that is stored under its fallback name, so no other verb may call it "not found". */
  async #getByFallbackName(context: RequestContext, name: string): Promise<B | undefined> {
    const fallbackName = this.#mapping.fallbackName?.(name);
    if (fallbackName === undefined) return undefined;
    // Such objects are rare, so the cache is believed when it has none.
    const cached = this.#peekAt(context.namespace, fallbackName);
    return cached && !cached.backing ? undefined : this.#owned(await this.#getAt(context, name, fallbackName));
  }

  /** The backing object that has taken the name, if it is not one of this resource. */
  async getForeign(context: RequestContext, name: string): Promise<B | undefined> {
    const backing = await this.#getAt(context, name);
    return this.#owned(backing) ? undefined : backing;
  }

  /** Creates the backing object if it has no resourceVersion, and otherwise updates that version. */
  async write(context: RequestContext, backing: B, dryRun: boolean): Promise<B> {
    const name = this.#mapping.nameOf(backing);
    const verb = backing.metadata.resourceVersion ? 'update' : 'create';
    // The storage sees no clash with an object that it holds under the fallback name.
    if (verb === 'create' && (await this.#getByFallbackName(context, name))) {
      throw new WriteConflict(alreadyExists(this.#strategy.info, name));
    }
    const { signal, auditId } = context;
    return this.#storage[verb](backing, { signal, auditId, dryRun }).catch((error: unknown) => {
      throw failedWrite(this.#strategy, backing, error);
    });
  }

  /** Deletes this very version. Returns the backing object if finalizers hold it. */
  delete({ signal, auditId }: RequestContext, backing: B, options: DeleteOptions): Promise<B | undefined> {
    return this.#storage.delete(backing, options, { signal, auditId }).catch((error: unknown) => {
      throw failedWrite(this.#strategy, backing, error);
    });
  }

  #getAt(
    { namespace, signal }: RequestContext,
    name: string,
    backingName = this.#mapping.backingName(name),
  ): Promise<B | undefined> {
    return this.#storage.get(namespace, backingName, signal).catch((error: unknown) => {
      throw failedRead(this.#strategy.info, name, error);
    });
  }

  #peekAt(namespace: string, backingName: string): { backing: B | undefined } | undefined {
    const cached = this.#storage.peek(namespace, backingName);
    return cached && { backing: this.#owned(cached.object) };
  }

  #owned(backing: B | undefined): B | undefined {
    return backing && matchesLabels(this.#selector, backing.metadata.labels) ? backing : undefined;
  }
}
