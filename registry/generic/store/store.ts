import { decodeBody, type EncodedBody } from '../../../apis/codec/body.js';
import { asBuffer } from '../../../apis/codec/buffers.js';
import { flowOf } from '../../../apis/flowcontrol/fair-queue.js';
import { TooHeavy } from '../../../apis/flowcontrol/too-heavy.js';
import { takeTurn } from '../../../apis/flowcontrol/turns.js';
import type { DecodedBody, DeleteOptions, Patch, WriteOptions } from '../../../apis/meta/options.js';
import {
  alreadyExists,
  hasCode,
  internalError,
  notFound,
  qualifiedName,
  type StatusError,
} from '../../../apis/meta/status.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { EncodedObject } from '../../../client/encoded-object.js';
import { FieldManager } from '../fieldmanager/field-manager.js';
import { decodeLight, requireLight } from '../heavy.js';
import { itemOf, type Item } from '../item.js';
import type { RequestContext, SubresourceCall, WriteCall, Writer, WriteResult } from '../resource.js';
import type { Storage } from '../storage/storage.js';
import { BackingObjects } from './backing-objects.js';
import { validateDelete } from './deletion.js';
import { Edits, type EditOf } from './edits.js';
import { WriteConflict } from './errors.js';
import { formsOf, subresourceObject, type Forms } from './forms.js';
import { GuaranteedUpdate, type Base } from './guaranteed-update.js';
import { WritePipeline, type StoreOptions } from './pipeline.js';
import { checkPreconditions } from './preconditions.js';
import type { Strategy } from './strategy.js';

const GENERATE_NAME_ATTEMPTS = 8;

/** The verbs that write. All that is particular to a resource comes from its strategy, and all I/O from the storage. */
export class Store<B extends KubeObject> implements Pick<Writer, 'write'> {
  readonly #strategy: Strategy<B>;
  readonly #options: StoreOptions;
  readonly #objects: BackingObjects<B>;
  readonly #updates: GuaranteedUpdate<B>;
  readonly #edits: Edits<B>;
  readonly #pipeline: WritePipeline<B>;

  constructor(strategy: Strategy<B>, storage: Storage<B>, options: StoreOptions) {
    const fields = new FieldManager(strategy.info, strategy.mapping.records.unrecordedManager);
    this.#strategy = strategy;
    this.#options = strategy.guard ? { ...options, guards: [strategy.guard, ...options.guards] } : options;
    this.#objects = new BackingObjects(strategy, storage);
    this.#updates = new GuaranteedUpdate(this.#objects);
    this.#edits = new Edits(strategy, fields);
    this.#pipeline = new WritePipeline(strategy, this.#objects, fields, this.#options);
  }

  async write(context: RequestContext, call: WriteCall): Promise<WriteResult> {
    if (call.verb === 'delete') return this.delete(context, call.name, call.options, call.listed);
    if (call.verb === 'subresource') return { item: await this.#subresource(context, call) };
    const body = decodeFirstDocument(context, call.body);
    if (call.verb === 'create') return { item: await this.create(context, body, call.options), created: true };
    if (call.verb === 'update') return { item: await this.update(context, call.name, body, call.options) };
    return this.patch(context, call.name, { ...body, type: call.type }, call.options);
  }

  async create(context: RequestContext, body: DecodedBody, options: WriteOptions): Promise<Item> {
    const edit = this.#edits.create(context, body, options);
    const attempts = edit.proposed.metadata.name ? 1 : GENERATE_NAME_ATTEMPTS;
    for (let attempt = 1; ; attempt++) {
      try {
        return this.#item((await this.#pipeline.run({ context, options }, () => edit)).result.served);
      } catch (error) {
        if (!(error instanceof WriteConflict)) throw error;
        if (attempt === attempts) throw await this.#explainNameClash(context, error.answer);
      }
    }
  }

  async update(context: RequestContext, name: string, body: DecodedBody, options: WriteOptions): Promise<Item> {
    return (await this.#update(context, name, options, this.#edits.replace(context, name, body, options))).item;
  }

  async patch(context: RequestContext, name: string, patch: Patch, options: WriteOptions): Promise<WriteResult> {
    try {
      return await this.#update(context, name, options, this.#edits.patch(context, name, patch, options));
    } catch (error) {
      // An apply tried to create the object, and the name belongs to a backing object that must stay hidden.
      if (isAlreadyExists(error) && !this.#strategy.wording?.nameClash) throw notFound(this.#strategy.info, name);
      throw await this.#explainNameClash(context, error);
    }
  }

  /** With `listed`, another object that has taken the name since counts as not found. */
  async delete(
    context: RequestContext,
    name: string,
    options: DeleteOptions,
    listed?: Uint8Array,
  ): Promise<WriteResult> {
    if (!listed)
      return this.#delete(context, name, await this.#updates.firstBase(context, name, options.dryRun), options);
    const backing = decodeLight(context, new EncodedObject<B>(asBuffer(listed)));
    return this.#delete(context, name, { backing, live: true }, options, backing.metadata.uid);
  }

  async #update(context: RequestContext, name: string, options: WriteOptions, editOf: EditOf<B>): Promise<WriteResult> {
    const base = await this.#updates.firstBase(context, name, options.dryRun);
    return this.#updates.run(context, name, base, async (attempt, backing) => {
      const current = backing && (await this.#currentForms(attempt, backing));
      const { result, written } = await this.#pipeline.run({ context: attempt, options, name, current }, editOf);
      return { result: { item: this.#item(result.served), created: !current }, written };
    });
  }

  /** Shows the object through a subresource. A write first updates it, and is answered as a GET would be afterwards. */
  async #subresource(context: RequestContext, { name, subresource, write }: SubresourceCall): Promise<Item> {
    const { info, subresources } = this.#strategy;
    const served = subresources?.find((one) => one.info.name === subresource);
    if (!served) throw internalError(`${qualifiedName(info)} advertises a subresource that it cannot serve`);
    const target = { name, subresource: served.info };
    const editOf = write && this.#edits.through(context, target, write, decodeFirstDocument(context, write.body));
    const base = await this.#updates.firstBase(context, name, !write || write.options.dryRun);
    return this.#updates.run(context, name, base, async (attempt, backing) => {
      if (!backing) throw notFound(info, name);
      const current = await this.#currentForms(attempt, backing);
      const view = await served.open(attempt);
      const show = (version: Forms<B>): Item =>
        itemOf(subresourceObject(served.info, view, version), served.info.columns);
      if (!write || !editOf) return { result: show(current), written: false };
      const edit = await editOf(attempt, view, current);
      const request = { context: attempt, options: write.options, name, current, subresource };
      const { result, written } = await this.#pipeline.run(request, () => edit);
      return { result: show(result), written };
    });
  }

  #delete(
    context: RequestContext,
    name: string,
    base: Base<B>,
    options: DeleteOptions,
    uid?: string,
  ): Promise<WriteResult> {
    const { info, mapping, wording } = this.#strategy;
    return this.#updates.run(context, name, base, async (attempt, backing) => {
      if (!backing || (uid && backing.metadata.uid !== uid)) throw notFound(info, name);
      const { served } = await this.#currentForms(attempt, backing);
      checkPreconditions(info, served, options.preconditions);
      await validateDelete(this.#options, { context: attempt, info, object: served, backing }, options);
      const held = await this.#objects.delete(attempt, backing, options);
      const warning = wording?.deleteWarning?.(backing);
      if (warning) attempt.warn(warning);
      const item = this.#item(wording?.deleted?.(backing) ?? (held ? formsOf(mapping, held).served : served));
      const answer = held || wording?.deleteReturnsObject ? 'object' : 'status';
      return { result: { item, gone: !held, answer }, written: !options.dryRun };
    });
  }

  async #currentForms(context: RequestContext, backing: B): Promise<Forms<B>> {
    await takeTurn(flowOf(context.user));
    const { mapping, history } = this.#strategy;
    const forms = formsOf(mapping, backing, context.lightOnly);
    if (context.lightOnly && forms.history && history?.isHeavy(forms.history)) throw new TooHeavy();
    return forms;
  }

  /** A backing object of another resource can hold the name. A get then finds nothing, so the 409 must say why. */
  async #explainNameClash(context: RequestContext, error: unknown): Promise<unknown> {
    const { info, wording } = this.#strategy;
    if (!isAlreadyExists(error) || !wording?.nameClash) return error;
    const name = error.details?.name ?? '';
    const foreign = await this.#objects.getForeign(context, name).catch((failure: unknown) => {
      if (failure instanceof TooHeavy) throw failure;
    });
    return foreign ? alreadyExists(info, name, wording.nameClash(foreign)) : error;
  }

  #item(object: KubeObject): Item {
    const { columns, partialOnlyMetadata } = this.#strategy.info;
    return itemOf(object, columns, partialOnlyMetadata);
  }
}

function isAlreadyExists(error: unknown): error is StatusError {
  return hasCode(error, 409) && error.reason === 'AlreadyExists';
}

/** Warns if the body has further YAML documents, which are ignored. */
function decodeFirstDocument(context: RequestContext, { bytes, format, charset }: EncodedBody): DecodedBody {
  requireLight(context, bytes);
  const body = decodeBody(asBuffer(bytes), format, charset);
  requireLight(context, body.value);
  if (body.hasMoreDocuments) {
    context.warn('the body has several YAML documents, and only the first was read; send one object in each request');
  }
  return body;
}
