import type { DecodedBody, DeleteOptions, Patch, WriteOptions } from '../../../apis/meta/options.js';
import { alreadyExists, hasCode, notFound, type StatusError } from '../../../apis/meta/status.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { FieldManager } from '../fieldmanager/field-manager.js';
import { itemOf, type Item } from '../item.js';
import { contextWith, type DeleteResult, type PatchResult, type RequestContext, type Writer } from '../resource.js';
import type { Storage } from '../storage/storage.js';
import { BackingObjects } from './backing-objects.js';
import { DeleteProtected, validateDelete } from './deletion.js';
import { Edits, type EditOf } from './edits.js';
import { WriteConflict } from './errors.js';
import { formsOf } from './forms.js';
import { GuaranteedUpdate, type Base } from './guaranteed-update.js';
import { WritePipeline, type StoreOptions } from './pipeline.js';
import { checkPreconditions } from './preconditions.js';
import type { Served, Strategy } from './strategy.js';

const GENERATE_NAME_ATTEMPTS = 8;

/** The verbs that write. All that is particular to a resource comes from its strategy, and all I/O from the storage. */
export class Store<B extends KubeObject> implements Omit<Writer, 'deleteCollection'> {
  readonly #strategy: Strategy<B>;
  readonly #options: StoreOptions;
  readonly #objects: BackingObjects<B>;
  readonly #updates: GuaranteedUpdate<B>;
  readonly #edits: Edits<B>;
  readonly #pipeline: WritePipeline<B>;

  constructor(strategy: Strategy<B>, storage: Storage<B>, options: StoreOptions) {
    const fields = new FieldManager(strategy.info, strategy.mapping.records.unrecordedManager);
    this.#strategy = strategy;
    this.#options = options;
    this.#objects = new BackingObjects(strategy, storage);
    this.#updates = new GuaranteedUpdate(this.#objects);
    this.#edits = new Edits(strategy, fields);
    this.#pipeline = new WritePipeline(strategy, this.#objects, fields, options);
  }

  /** The object, if another writer has stored it under the mapping's fallback name. */
  async getByFallbackName(context: RequestContext, name: string): Promise<Item | undefined> {
    const backing = await this.#objects.getByFallbackName(context, name);
    return backing && this.#item(formsOf(this.#strategy.mapping, backing).served);
  }

  async create(context: RequestContext, body: DecodedBody, options: WriteOptions): Promise<Item> {
    const edit = this.#edits.create(context, body, options);
    const attempts = edit.proposed.metadata.name ? 1 : GENERATE_NAME_ATTEMPTS;
    for (let attempt = 1; ; attempt++) {
      try {
        return this.#item((await this.#pipeline.run({ context, options }, () => edit)).result);
      } catch (error) {
        if (!(error instanceof WriteConflict)) throw error;
        if (attempt === attempts) throw await this.#explainNameClash(context, error.answer);
      }
    }
  }

  async update(context: RequestContext, name: string, body: DecodedBody, options: WriteOptions): Promise<Item> {
    return (await this.#update(context, name, options, this.#edits.replace(context, name, body, options))).item;
  }

  async patch(context: RequestContext, name: string, patch: Patch, options: WriteOptions): Promise<PatchResult> {
    try {
      return await this.#update(context, name, options, this.#edits.patch(context, name, patch, options));
    } catch (error) {
      // An apply tried to create the object, and the name belongs to a backing object that must stay hidden.
      if (isAlreadyExists(error) && !this.#strategy.wording?.nameClash) throw notFound(this.#strategy.info, name);
      throw await this.#explainNameClash(context, error);
    }
  }

  async delete(context: RequestContext, name: string, options: DeleteOptions): Promise<DeleteResult> {
    return this.#delete(context, name, await this.#updates.firstBase(context, name, options.dryRun), options);
  }

  /**
   * Deletes, one by one, objects that have just been listed from the storage. Those that a guard protects are tried
   * again after the others, so if a VM and its disk are deleted together, the disk is deleted after the VM.
   */
  async deleteAll(context: RequestContext, listed: readonly B[], options: DeleteOptions): Promise<Item[]> {
    const deleted: Item[] = [];
    for (let pending = listed; ;) {
      const skipped = new Map<B, DeleteProtected>();
      for (const backing of pending) {
        const outcome = await this.#deleteListed(context, backing, options);
        if (outcome instanceof DeleteProtected) skipped.set(backing, outcome);
        else if (outcome) deleted.push(outcome);
      }
      if (skipped.size === 0 || skipped.size === pending.length) {
        for (const { message } of skipped.values()) context.warn(`not deleted: ${message}`);
        return deleted;
      }
      pending = [...skipped.keys()];
    }
  }

  async #update(context: RequestContext, name: string, options: WriteOptions, editOf: EditOf<B>): Promise<PatchResult> {
    const base = await this.#updates.firstBase(context, name, options.dryRun);
    return this.#updates.run(context, name, base, async (attempt, backing) => {
      const current = backing && formsOf(this.#strategy.mapping, backing);
      const { result, written } = await this.#pipeline.run({ context: attempt, options, name, current }, editOf);
      return { result: { item: this.#item(result), created: !current }, written };
    });
  }

  /** With `uid`, another object that has taken the name since counts as not found. */
  #delete(
    context: RequestContext,
    name: string,
    base: Base<B>,
    options: DeleteOptions,
    uid?: string,
  ): Promise<DeleteResult> {
    const { info, mapping, wording } = this.#strategy;
    return this.#updates.run(context, name, base, async (attempt, backing) => {
      if (!backing || (uid && backing.metadata.uid !== uid)) throw notFound(info, name);
      const { served } = formsOf(mapping, backing);
      checkPreconditions(info, served, options.preconditions);
      await validateDelete(this.#options, { context: attempt, info, object: served, backing }, options);
      const held = await this.#objects.delete(attempt, backing, options);
      const warning = wording?.deleteWarning?.(backing);
      if (warning) attempt.warn(warning);
      const item = this.#item(held ? formsOf(mapping, held).served : served);
      const answer = held || wording?.deleteReturnsObject ? 'object' : 'status';
      return { result: { item, gone: !held, answer }, written: !options.dryRun };
    });
  }

  /** `undefined` if somebody else has deleted it already. */
  async #deleteListed(
    context: RequestContext,
    backing: B,
    options: DeleteOptions,
  ): Promise<Item | DeleteProtected | undefined> {
    const { info, mapping } = this.#strategy;
    const { namespace, uid } = backing.metadata;
    const inNamespace = contextWith(context, { namespace });
    try {
      return (await this.#delete(inNamespace, mapping.nameOf(backing), { backing, live: true }, options, uid)).item;
    } catch (error) {
      if (error instanceof DeleteProtected) return error;
      if (hasCode(error, 404) && error.details?.kind === info.plural) return undefined;
      throw error;
    }
  }

  /** A backing object of another resource can hold the name. A get then finds nothing, so the 409 must say why. */
  async #explainNameClash(context: RequestContext, error: unknown): Promise<unknown> {
    const { info, wording } = this.#strategy;
    if (!isAlreadyExists(error) || !wording?.nameClash) return error;
    const name = error.details?.name ?? '';
    const foreign = await this.#objects.getForeign(context, name).catch(() => undefined);
    return foreign ? alreadyExists(info, name, wording.nameClash(foreign)) : error;
  }

  #item(object: Served): Item {
    return itemOf(object, this.#strategy.info.columns);
  }
}

function isAlreadyExists(error: unknown): error is StatusError {
  return hasCode(error, 409) && error.reason === 'AlreadyExists';
}
