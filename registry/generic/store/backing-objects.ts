import type { JsonObject } from '../../../apis/meta/json.js';
import { alreadyExists, qualifiedName } from '../../../apis/meta/status.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import type { HostResource } from '../../../client/resource.js';
import { readFailure } from '../../../client/unavailable.js';
import type { WatchCache } from '../cacher/watch-cache.js';
import type { RequestContext } from '../resource.js';
import { LostRace, writeFailure } from './errors.js';
import type { Strategy } from './strategy.js';

/** Callers' field managers are kept in our own record; on the backing object, all of their writes are ours. */
const FIELD_MANAGER = 'cozy-apiserver';

/** The backing objects of one resource, by their served names. Failures come back in the resource's terms. */
export class BackingObjects<B extends KubeObject> {
  readonly #strategy: Strategy<B>;
  readonly #source: HostResource<B>;
  readonly #cache: WatchCache<B>;

  constructor(strategy: Strategy<B>, source: HostResource<B>, cache: WatchCache<B>) {
    this.#strategy = strategy;
    this.#source = source;
    this.#cache = cache;
  }

  /** What memory holds, if it is worth a try. Inside, `undefined` is the guess that there is no such object. */
  guess(namespace: string, name: string): { backing: B | undefined } | undefined {
    if (this.#cache.state !== 'current') return undefined;
    return { backing: this.#peek(namespace, this.#strategy.backingName(name)) ?? this.#peekFallback(namespace, name) };
  }

  async read(context: RequestContext, name: string): Promise<B | undefined> {
    return this.#owned(await this.#get(context, name)) ?? this.readFallback(context, name);
  }

  /** An object that lists show under this name must not be "not found", although it is stored under another. */
  async readFallback(context: RequestContext, name: string): Promise<B | undefined> {
    const backingName = this.#strategy.fallbackName?.(name);
    const ruledOut = this.#cache.state === 'current' && !this.#peekFallback(context.namespace, name);
    return backingName === undefined || ruledOut ? undefined : this.#owned(await this.#get(context, name, backingName));
  }

  /** What holds the name, if that is not an object of this resource. */
  async readForeign(context: RequestContext, name: string): Promise<B | undefined> {
    const backing = await this.#get(context, name);
    return this.#owned(backing) ? undefined : backing;
  }

  async write(context: RequestContext, backing: B, dryRun: boolean): Promise<B> {
    const { signal } = context;
    const name = this.#strategy.nameOf(backing);
    const creates = !backing.metadata.resourceVersion;
    // The host sees no clash with an object that is stored under another name.
    if (creates && (await this.readFallback(context, name)))
      throw new LostRace(alreadyExists(this.#strategy.info, name));
    // By default the host decodes more slowly, for the sake of warnings that nobody here reads.
    const query = { fieldManager: FIELD_MANAGER, fieldValidation: 'Ignore', dryRun: dryRun ? 'All' : undefined };
    const options = { signal, query };
    const source = this.#source;
    const call = creates ? source.create(backing, options) : source.update(backing, options);
    const written = await call.catch((cause: unknown) => this.#fail(backing, dryRun, cause));
    if (!dryRun) this.#note(written);
    return written;
  }

  /** Deletes this very version. Returns the object while finalizers hold it. `options` is a DeleteOptions. */
  async delete({ signal }: RequestContext, backing: B, options: JsonObject): Promise<B | undefined> {
    const { namespace = '', name = '', uid, resourceVersion } = backing.metadata;
    const dryRun = options['dryRun'] !== undefined;
    const pinned = { ...options, apiVersion: 'v1', preconditions: { uid, resourceVersion } };
    const answer = await this.#source
      .delete(namespace, name, pinned, { signal })
      .catch((cause: unknown) => this.#fail(backing, dryRun, cause));
    const held = answer?.metadata.finalizers?.length ? answer : undefined;
    if (dryRun) return held;
    if (held) this.#cache.noteWrite(held);
    else this.#cache.noteDelete(backing);
    return held;
  }

  #note(written: B): void {
    const { deletionTimestamp, finalizers } = written.metadata;
    if (deletionTimestamp && !finalizers?.length) this.#cache.noteDelete(written);
    else this.#cache.noteWrite(written);
  }

  #fail(backing: B, dryRun: boolean, cause: unknown): never {
    const strategy = this.#strategy;
    throw writeFailure(
      { strategy, backingType: this.#source.type, backing, name: strategy.nameOf(backing), dryRun },
      cause,
    );
  }

  async #get(
    { namespace, signal }: RequestContext,
    name: string,
    backingName = this.#strategy.backingName(name),
  ): Promise<B | undefined> {
    try {
      return await this.#source.get(namespace, backingName, { signal });
    } catch (error) {
      throw readFailure(`${qualifiedName(this.#strategy.info)} ${JSON.stringify(name)}`, error);
    }
  }

  #peekFallback(namespace: string, name: string): B | undefined {
    const backingName = this.#strategy.fallbackName?.(name);
    return backingName === undefined ? undefined : this.#peek(namespace, backingName);
  }

  #peek(namespace: string, backingName: string): B | undefined {
    return this.#owned(this.#cache.peek(namespace, backingName));
  }

  #owned(backing: B | undefined): B | undefined {
    return backing && this.#strategy.owns(backing) ? backing : undefined;
  }
}
