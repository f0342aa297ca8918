import { flowOf } from '../../../apis/flowcontrol/fair-queue.js';
import { takeTurn } from '../../../apis/flowcontrol/turns.js';
import { validateAnnotationSize } from '../../../apis/meta/annotation-size.js';
import { field, type FieldError } from '../../../apis/meta/field-errors.js';
import { getPath, jsonEqual } from '../../../apis/meta/json.js';
import { generateName } from '../../../apis/meta/names.js';
import { validateObjectMeta } from '../../../apis/meta/object-meta.js';
import type { WriteOptions } from '../../../apis/meta/options.js';
import { invalid } from '../../../apis/meta/status.js';
import { timestamp, withAnnotations, type KubeObject } from '../../../apis/meta/types.js';
import type { AdmissionRequest } from '../admission.js';
import { isReset, type FieldManager } from '../fieldmanager/field-manager.js';
import { sameOwners } from '../fieldmanager/managed-fields.js';
import { fitAnnotations } from '../fieldmanager/record.js';
import { shapeOf } from '../fieldmanager/shape.js';
import { requireLight } from '../heavy.js';
import type { RequestContext } from '../resource.js';
import type { BackingObjects } from './backing-objects.js';
import { decodeObject } from './decode.js';
import type { DeleteChecks } from './deletion.js';
import type { EditOf } from './edits.js';
import { dryRunAnswer, formsOf, hasStaleOwners, withDefaults, withManagedFields, type Forms } from './forms.js';
import { writeWithHistory, type Target } from './history.js';
import {
  dropNewOwnerReferences,
  newOwnerReferences,
  validateAsDelete,
  validateOwnerReferences,
} from './owner-references.js';
import { checkMetadataSize, checkNamespaceLimit, checkObjectSize, type NamespaceLimit } from './size-limits.js';
import type { Edit, Served, Stored, Strategy, Write } from './strategy.js';

/** What every store of one server shares. */
export interface StoreOptions extends DeleteChecks {
  allowOwnerReferences: boolean;
  usage?: NamespaceLimit;
  countQuota?: CountQuota;
}

/** Surrounds the last step of a create. Throws a 403 if the namespace may hold no more objects of that resource. */
export type CountQuota = <B extends KubeObject>(
  strategy: Strategy<B>,
  write: Write,
  send: () => Promise<B>,
) => Promise<B>;

/** One attempt at a create or an update. */
export interface WriteRequest<B extends KubeObject> {
  context: RequestContext;
  options: WriteOptions;
  /** The name in the URL, which nothing may change. Absent for a POST. */
  name?: string;
  /** Absent if the object does not exist. */
  current?: Forms<B>;
  /** The write came through this subresource. */
  subresource?: string;
}

/** Matches no object's shape, so that a stale record of owners stays stale until an apply repairs it. */
const STALE_SHAPE = '?';

/** The order of a create or an update, for every resource and every verb. docs/development/architecture.md explains the steps. */
export class WritePipeline<B extends KubeObject> {
  readonly #strategy: Strategy<B>;
  readonly #objects: BackingObjects<B>;
  readonly #fields: FieldManager;
  readonly #options: StoreOptions;

  constructor(strategy: Strategy<B>, objects: BackingObjects<B>, fields: FieldManager, options: StoreOptions) {
    this.#strategy = strategy;
    this.#objects = objects;
    this.#fields = fields;
    this.#options = options;
  }

  /** Returns the object as it is afterwards, and whether the storage accepted a change. */
  async run(request: WriteRequest<B>, editOf: EditOf<B>): Promise<{ result: Forms<B>; written: boolean }> {
    const { context, options, name, current } = request;

    // 1. Decode the body, or apply the patch to the served object. An apply that creates also needs that verb.
    const flow = flowOf(context.user);
    await takeTurn(flow);
    const edit = editOf(context, current);
    this.#checkSize(request, edit.proposed);
    if (!current && name !== undefined) await context.authorize('create', name);

    // 2. Reduce the result to its stored form.
    const sent = this.#toStored(request, { ...edit, stored: current?.stored });

    // 3. Update the owners of fields.
    const tracked = this.#updateManagedFields(request, edit, sent);

    // 4. Run mutating admission.
    const mutated = await this.#mutate(request, sent, tracked);

    // 5. Check the name, and let the resource fill what it stores by itself.
    const write = await this.#prepare(request, edit, mutated);

    // 6. Validate, then run validating admission.
    await takeTurn(flow);
    await this.#validate(write, edit);
    const admitted = this.#disownDefaults(request, edit, write.object, this.#predictServed(write, tracked));
    await this.#options.admission.validate(this.#admissionRequest(request, admitted));

    // 7. Map to the backing object. A new ownerReference must pass the checks of a delete. If nothing changed, stop.
    await takeTurn(flow);
    const { info, mapping, rules } = this.#strategy;
    const mapped = mapping.toBacking(write.object, current?.backing, edit);
    if (newOwnerReferences(admitted, current?.stored).length) {
      await validateAsDelete(this.#options, { context, info, object: admitted, backing: mapped });
    }
    const backing = this.#withRecord(request, edit, mapped, admitted);
    if (current && backing === current.backing) return { result: current, written: false };

    // 8. Check the rules that span objects, and write under the resourceVersion that was read.
    const { usage, countQuota } = this.#options;
    if (usage) checkNamespaceLimit(usage, info, write, { next: backing, current: current && asStored(current) });
    const spareBytes = usage?.historyBytesLeft(context.namespace) ?? Infinity;
    const change = { current, next: backing, user: context.user.username, manager: options.fieldManager };
    const target: Target<B> = {
      read: () => this.#objects.get(context, mapping.nameOf(backing)),
      write: (one, dryRun) => this.#objects.write(context, one, dryRun),
    };
    const send = (): Promise<B> =>
      writeWithHistory(this.#strategy, change, { spareBytes, dryRun: options.dryRun }, target);
    const commit = (): Promise<B> => (rules.commit ? rules.commit(write, send) : send());
    const stored = await (countQuota && !current ? countQuota(this.#strategy, write, commit) : commit());
    await takeTurn(flow);
    const result = formsOf(mapping, stored);
    if (options.dryRun && current && edit.applied) {
      return { result: { ...result, served: dryRunAnswer(this.#strategy, result, current) }, written: false };
    }
    return { result, written: !options.dryRun };
  }

  /** Comes before the steps whose time grows with the object. */
  #checkSize({ context, current }: WriteRequest<B>, proposed: KubeObject): void {
    const check = (object: KubeObject): void =>
      context.lightOnly ? requireLight(context, object) : checkObjectSize(object, current?.served);
    check(proposed);
    check(withDefaults(this.#strategy.mapping, proposed as Stored));
  }

  /** The caller's values for `status` and for the metadata that only a server sets are replaced by the current ones. */
  #toStored({ context, current }: WriteRequest<B>, edit: Edit): Stored {
    const { uid, resourceVersion, generation, creationTimestamp, deletionTimestamp, deletionGracePeriodSeconds } =
      current?.stored.metadata ?? {};
    const deletion = { deletionTimestamp, deletionGracePeriodSeconds };
    const metadata = { ...edit.proposed.metadata, uid, resourceVersion, generation, creationTimestamp, ...deletion };
    const proposed = { ...edit.proposed, metadata, status: edit.stored?.['status'] };
    const object = this.#strategy.rules.toStored({ ...edit, proposed }, context) as Stored;
    return this.#options.allowOwnerReferences ? object : dropNewOwnerReferences(context, object, current?.stored);
  }

  /** An apply has computed its managedFields already, in step 1. */
  #updateManagedFields({ current, options, subresource }: WriteRequest<B>, edit: Edit, sent: Stored): Served {
    const { mapping, rules } = this.#strategy;
    const next = withDefaults(mapping, sent);
    if (edit.applied || mapping.keepsNoOwners) return next;
    const defaulted = current && rules.defaultedPaths?.(current.stored);
    return this.#fields.update({ live: current?.served, next, manager: options.fieldManager, subresource, defaulted });
  }

  /**
   * Policies and webhooks see the schema defaults, but only what they change is added to what the caller sent. A create
   * also stores a default that a policy names, or a platform default could take its place.
   */
  async #mutate(request: WriteRequest<B>, sent: Stored, shown: Served): Promise<Stored> {
    const target = { namespace: request.context.namespace, name: request.name };
    let stored = sent;
    await this.#options.admission.mutate(this.#admissionRequest(request, shown), (patched, named) => {
      const proposed = decodeObject(this.#strategy, patched, target).object;
      this.#checkSize(request, proposed);
      // Reduced before it is defaulted again, or a field that a webhook removes would be stored at its schema default.
      stored = this.#toStored(request, { proposed, stored, named: request.current ? undefined : named });
      return withDefaults(this.#strategy.mapping, stored);
    });
    return stored;
  }

  async #prepare({ context, options, current }: WriteRequest<B>, edit: Edit, mutated: Stored): Promise<Write> {
    const object = current ? mutated : this.#withName(context, mutated);
    const { dryRun } = options;
    const write = { context, dryRun, object, previous: current?.stored, backingName: current?.backing.metadata.name };
    return { ...write, object: (await this.#strategy.rules.prepare?.(write, edit)) ?? object };
  }

  #withName(context: RequestContext, object: Stored): Stored {
    const { rules } = this.#strategy;
    const { generateName: prefix, namespace = '' } = object.metadata;
    let { name = '' } = object.metadata;
    if (!name && rules.maxNameLength !== undefined) {
      if (prefix) name = generateName(prefix, rules.maxNameLength);
      if (!name) this.#refuse('', [field.required('metadata.name', 'name or generateName is required')]);
    }
    context.annotate('name', name);
    this.#refuse(name, rules.validateName?.(name, namespace) ?? []);
    return { ...object, metadata: { ...object.metadata, name } };
  }

  async #validate(write: Write, edit: Edit): Promise<void> {
    const { metadata } = write.object;
    this.#refuse(metadata.name, [
      ...validateObjectMeta({ ...metadata, managedFields: undefined }, write.previous?.metadata),
      ...validateOwnerReferences(write.object, write.previous),
      ...(await this.#strategy.rules.validate(write, edit)),
    ]);
    checkMetadataSize(write.object, write.previous);
  }

  /** The object as it will be served, as far as that is known before it is stored. Validating admission sees this. */
  #predictServed({ object, previous }: Write, tracked: Served): Served {
    const { mapping, rules } = this.#strategy;
    const { creationTimestamp = timestamp() } = object.metadata;
    let generation = previous ? object.metadata.generation : 1;
    if (previous && generation !== undefined && !jsonEqual(object['spec'], previous['spec'])) generation++;
    const metadata = { ...object.metadata, creationTimestamp, generation };
    const served = withManagedFields(withDefaults(mapping, { ...object, metadata }), tracked.metadata.managedFields);
    return this.#fields.disown(served, rules.unownedPaths ?? []);
  }

  /** An applier keeps a defaulted field only if its manifest states the value: not a null, nor one that was overruled. */
  #disownDefaults({ options }: WriteRequest<B>, edit: Edit, object: Stored, served: Served): Served {
    const { mapping, rules } = this.#strategy;
    const paths = rules.defaultedPaths?.(object) ?? [];
    if (paths.length === 0) return served;
    const withAppliers = this.#fields.disown(served, paths, ({ operation }) => operation !== 'Apply');
    if (!edit.applied) return withAppliers;
    const manifest = withDefaults(mapping, edit.named as Stored);
    const unstated = paths.filter((path) => !jsonEqual(getPath(manifest, path), getPath(served, path)));
    return this.#fields.disown(withAppliers, unstated, ({ manager }) => manager === options.fieldManager);
  }

  /** The backing object to write. If neither it nor its field owners changed, that is `current.backing` itself. */
  #withRecord({ context, current }: WriteRequest<B>, edit: Edit, backing: B, admitted: Served): B {
    const { mapping } = this.#strategy;
    const entries = admitted.metadata.managedFields;
    const sameContent = current && jsonEqual(backing, current.backing);
    if (sameContent && sameOwners(entries, current.served.metadata.managedFields)) return current.backing;
    const annotations = fitAnnotations(mapping.records, {
      annotations: backing.metadata.annotations ?? {},
      entries,
      object: admitted,
      cleared: current?.owners && (current.owners.cleared ?? clearsOwners(edit)),
      shape: !edit.applied && current && hasStaleOwners(current) ? STALE_SHAPE : shapeOf(mapping.fromBacking(backing)),
      warn: (text) => context.warn(text),
    });
    this.#refuse(mapping.nameOf(backing), validateAnnotationSize(annotations));
    // Owners that are recorded at a coarser grain can differ and still give the same annotation.
    if (sameContent && jsonEqual(annotations, current.storedAnnotations ?? {})) return current.backing;
    return withAnnotations(backing, annotations);
  }

  #admissionRequest({ context, options, current, subresource }: WriteRequest<B>, object: Served): AdmissionRequest {
    const { dryRun, stated } = options;
    const kind = current ? 'UpdateOptions' : 'CreateOptions';
    return {
      context,
      type: this.#strategy.info,
      subresource,
      operation: current ? 'UPDATE' : 'CREATE',
      name: object.metadata.name ?? '',
      object,
      oldObject: current?.served,
      dryRun,
      options: { apiVersion: 'meta.k8s.io/v1', kind, ...stated, dryRun: dryRun ? ['All'] : undefined },
    };
  }

  #refuse(name: string | undefined, errors: FieldError[]): void {
    if (errors.length) throw invalid(this.#strategy.info, name ?? '', errors);
  }
}

/** Whether the caller sent `managedFields: [{}]`, which is Kubernetes' way to clear them. */
function clearsOwners({ proposed, applied }: Edit): boolean {
  const sent = proposed.metadata.managedFields;
  return !applied && sent !== undefined && isReset(sent);
}

function asStored<B extends KubeObject>({ backing, storedAnnotations = {} }: Forms<B>): B {
  return withAnnotations(backing, storedAnnotations);
}
