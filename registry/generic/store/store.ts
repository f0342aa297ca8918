import type {
  DecodedBody,
  DeleteOptions,
  GetOptions,
  ListOptions,
  Patch,
  WatchOptions,
  WriteOptions,
} from '../../../apis/meta/options.js';
import type { ResourceInfo } from '../../../apis/meta/resource-info.js';
import { alreadyExists, hasCode, notFound } from '../../../apis/meta/status.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import type { HostResource } from '../../../client/resource.js';
import type { Admission } from '../admission.js';
import type { CachedReader } from '../cacher/reader.js';
import type { WatchCache } from '../cacher/watch-cache.js';
import { FieldManager } from '../fieldmanager/field-manager.js';
import { itemOf, type Item } from '../item.js';
import type { DeleteResult, ItemList, Reader, RequestContext, Resource, WatchStream, Writer } from '../resource.js';
import { BackingObjects } from './backing-objects.js';
import { DeleteJudge, deleteOptionsObject, Protected, type DeleteGuard } from './deletion.js';
import { Proposals, type Proposer } from './edits.js';
import { LostRace } from './errors.js';
import { versionOf } from './forms.js';
import { Attempts, scoped, type Base } from './guaranteed-update.js';
import { WritePipeline } from './pipeline.js';
import { checkPreconditions } from './preconditions.js';
import type { Strategy } from './strategy.js';

/** What every store of one server shares. */
export interface StorePolicy {
  admission: Admission;
  guards: readonly DeleteGuard[];
  allowOwnerReferences: boolean;
}

export interface StoreParts<B extends KubeObject> {
  strategy: Strategy<B>;
  source: HostResource<B>;
  cache: WatchCache<B>;
  /** Over `viewOf(strategy)`. */
  cachedReader: CachedReader<B>;
  policy: StorePolicy;
}

const GENERATE_NAME_ATTEMPTS = 8;

/** The verbs of a writable resource. All that is particular to the resource comes from its strategy. */
export class Store<B extends KubeObject> implements Resource, Reader, Writer {
  readonly info: ResourceInfo;
  readonly reader: Reader = this;
  readonly writer: Writer = this;
  readonly #strategy: Strategy<B>;
  readonly #cached: CachedReader<B>;
  readonly #objects: BackingObjects<B>;
  readonly #attempts: Attempts<B>;
  readonly #proposals: Proposals<B>;
  readonly #pipeline: WritePipeline<B>;
  readonly #deleteJudge: DeleteJudge;

  constructor({ strategy, source, cache, cachedReader, policy }: StoreParts<B>) {
    const fields = new FieldManager(strategy.info);
    const objects = new BackingObjects(strategy, source, cache);
    const deleteJudge = new DeleteJudge(policy.admission, policy.guards);
    this.info = strategy.info;
    this.#strategy = strategy;
    this.#cached = cachedReader;
    this.#objects = objects;
    this.#deleteJudge = deleteJudge;
    this.#attempts = new Attempts(objects);
    this.#proposals = new Proposals(strategy, fields);
    this.#pipeline = new WritePipeline({ ...policy, strategy, objects, fields, deleteJudge });
  }

  async get(context: RequestContext, name: string, options: GetOptions): Promise<Item> {
    try {
      return await this.#cached.get(context, name, options);
    } catch (error) {
      const backing = hasCode(error, 404) && (await this.#objects.readFallback(context, name));
      if (!backing) throw error;
      return this.#item(versionOf(this.#strategy, backing).served);
    }
  }

  list(context: RequestContext, options: ListOptions): Promise<ItemList> {
    return this.#cached.list(context, options);
  }

  watch(context: RequestContext, options: WatchOptions): Promise<WatchStream> {
    return this.#cached.watch(context, options);
  }

  async create(context: RequestContext, body: DecodedBody, options: WriteOptions): Promise<Item> {
    const edit = this.#proposals.create(context, body, options);
    const { name } = edit.proposed.metadata;
    for (let attempt = 1; ; attempt++) {
      try {
        return this.#item((await this.#pipeline.run({ context, options, edit })).result);
      } catch (error) {
        if (!(error instanceof LostRace)) throw error;
        if (name || attempt === GENERATE_NAME_ATTEMPTS) throw await this.#explained(context, error.answer);
      }
    }
  }

  async update(context: RequestContext, name: string, body: DecodedBody, options: WriteOptions): Promise<Item> {
    return (await this.#change(context, name, options, this.#proposals.replace(context, name, body, options))).item;
  }

  async patch(context: RequestContext, name: string, patch: Patch, options: WriteOptions): ReturnType<Writer['patch']> {
    try {
      return await this.#change(context, name, options, this.#proposals.patch(context, name, patch, options));
    } catch (error) {
      // An apply has met a backing object that this resource hides.
      const hidden = hasCode(error, 409) && error.reason === 'AlreadyExists' && !this.#strategy.explainClash;
      throw hidden ? notFound(this.info, name) : await this.#explained(context, error);
    }
  }

  async delete(context: RequestContext, name: string, options: DeleteOptions): Promise<DeleteResult> {
    return this.#delete(context, name, await this.#attempts.firstBase(context, name, options.dryRun), options);
  }

  async deleteCollection(context: RequestContext, selection: ListOptions, options: DeleteOptions): Promise<ItemList> {
    const { metadata, items: listed } = await this.#cached.liveList(context, selection);
    const items: Item[] = [];
    let pending = listed;
    // What only another item protects is free once that one has gone, so go round while anything changes.
    for (;;) {
      const skipped = new Map<B, Protected>();
      for (const backing of pending) {
        const outcome = await this.#deleteListed(context, backing, options);
        if (outcome instanceof Protected) skipped.set(backing, outcome);
        else if (outcome) items.push(outcome);
      }
      if (skipped.size === 0 || skipped.size === pending.length) {
        for (const { message } of skipped.values()) context.warn(`not deleted: ${message}`);
        return { metadata, items };
      }
      pending = [...skipped.keys()];
    }
  }

  async #change(
    context: RequestContext,
    name: string,
    options: WriteOptions,
    propose: Proposer<B>,
  ): ReturnType<Writer['patch']> {
    const base = await this.#attempts.firstBase(context, name, options.dryRun);
    return this.#attempts.run(context, name, base, async (attempt, backing) => {
      const live = backing && versionOf(this.#strategy, backing);
      const edit = propose(attempt, live);
      if (!live) await attempt.authorize('create', name);
      const { result, accepted } = await this.#pipeline.run({ context: attempt, options, edit, live, name });
      return { result: { item: this.#item(result), created: !live }, accepted };
    });
  }

  /** With `uid`, an object that has taken the name since counts as not found. */
  #delete(
    context: RequestContext,
    name: string,
    base: Base<B>,
    options: DeleteOptions,
    uid?: string,
  ): Promise<DeleteResult> {
    const strategy = this.#strategy;
    return this.#attempts.run(context, name, base, async (attempt, backing) => {
      if (!backing || (uid && backing.metadata.uid !== uid)) throw notFound(this.info, name);
      const { served } = versionOf(strategy, backing);
      checkPreconditions(this.info, served, options.preconditions);
      await this.#deleteJudge.judge({ context: attempt, info: this.info, object: served, backing }, options);
      const held = await this.#objects.delete(attempt, backing, deleteOptionsObject(options));
      const warning = strategy.deleteWarning?.(backing);
      if (warning) attempt.warn(warning);
      const item = this.#item(held ? versionOf(strategy, held).served : served);
      const answer = held || strategy.deleteAnswersObject ? 'object' : 'status';
      return { result: { item, gone: !held, answer }, accepted: !options.dryRun };
    });
  }

  async #deleteListed(
    context: RequestContext,
    backing: B,
    options: DeleteOptions,
  ): Promise<Item | Protected | undefined> {
    const { namespace, uid } = backing.metadata;
    const name = this.#strategy.nameOf(backing);
    try {
      return (await this.#delete(scoped(context, { namespace }), name, { backing, live: true }, options, uid)).item;
    } catch (error) {
      if (error instanceof Protected) return error;
      if (hasCode(error, 404) && error.details?.kind === this.info.plural) return undefined;
      throw error;
    }
  }

  /** A name can be taken although a get finds nothing, which needs saying. */
  async #explained(context: RequestContext, error: unknown): Promise<unknown> {
    if (!hasCode(error, 409) || error.reason !== 'AlreadyExists' || !this.#strategy.explainClash) return error;
    const name = error.details?.name ?? '';
    const foreign = await this.#objects.readForeign(context, name).catch(() => undefined);
    return foreign ? alreadyExists(this.info, name, this.#strategy.explainClash(foreign)) : error;
  }

  #item(object: KubeObject): Item {
    return itemOf(object, this.info.columns);
  }
}
