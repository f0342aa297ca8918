import { validateAnnotationSize } from '../../../apis/meta/annotation-size.js';
import { field, type FieldError } from '../../../apis/meta/field-errors.js';
import { jsonEqual } from '../../../apis/meta/json.js';
import { generateName } from '../../../apis/meta/names.js';
import { validateObjectMeta } from '../../../apis/meta/object-meta.js';
import type { WriteOptions } from '../../../apis/meta/options.js';
import { invalid } from '../../../apis/meta/status.js';
import { timestamp, type KubeObject, type ManagedFieldsEntry } from '../../../apis/meta/types.js';
import { withAnnotations } from '../../backing/records.js';
import type { Admission, AdmissionRequest } from '../admission.js';
import { isReset, sameOwners, type FieldManager } from '../fieldmanager/field-manager.js';
import { fitAnnotations, shapeOf } from '../fieldmanager/record.js';
import type { RequestContext } from '../resource.js';
import type { BackingObjects } from './backing-objects.js';
import { decodeObject } from './decode.js';
import type { DeleteJudge } from './deletion.js';
import { withHiddenChangeNoted } from './dry-run.js';
import { defaulted, versionOf, withOwners, type Version } from './forms.js';
import { dropNewOwners, judgeAsDelete, newOwners, validateNewOwners } from './owner-references.js';
import type { Edit, Strategy, Write } from './strategy.js';

export interface PipelineParts<B extends KubeObject> {
  strategy: Strategy<B>;
  objects: BackingObjects<B>;
  fields: FieldManager;
  admission: Admission;
  deleteJudge: DeleteJudge;
  allowOwnerReferences: boolean;
}

export interface Change<B extends KubeObject> {
  context: RequestContext;
  options: WriteOptions;
  edit: Edit;
  /** Absent on create. */
  live?: Version<B>;
  /** The name in the URL, which nothing may change. */
  name?: string;
}

type Owners = ManagedFieldsEntry[] | undefined;

/** Matches no shape, so that a record which was stale stays so until an apply repairs it. */
const STALE_SHAPE = '?';

/** The order of a create or an update, for every resource and every way to write. */
export class WritePipeline<B extends KubeObject> {
  readonly #parts: PipelineParts<B>;
  readonly #strategy: Strategy<B>;

  constructor(parts: PipelineParts<B>) {
    this.#parts = parts;
    this.#strategy = parts.strategy;
  }

  /** The object as it is served afterwards, and whether the host stored a change. */
  async run(change: Change<B>): Promise<{ result: KubeObject; accepted: boolean }> {
    const { context, options, live } = change;
    const { admission, objects } = this.#parts;
    const strategy = this.#strategy;

    const sent = this.#settle(change, { ...change.edit, stored: live?.stored });
    const tracked = this.#trackOwners(change, defaulted(strategy, sent));
    const mutated = await this.#mutate(change, sent, tracked);
    const write = await this.#prepare(change, {
      context,
      object: live ? mutated : this.#named(context, mutated),
      previous: live?.stored,
      backingName: live?.backing.metadata.name,
    });
    await this.#validate(write);

    const admitted = this.#asAdmitted(write, tracked.metadata.managedFields);
    await admission.validate(this.#admissionRequest(change, admitted));
    const backing = strategy.toBacking(write.object, live?.backing);
    await this.#judgeNewOwners(change, admitted, backing);

    const owners = admitted.metadata.managedFields;
    const same = live && jsonEqual(backing, live.backing);
    if (same && sameOwners(owners, live.served.metadata.managedFields)) return { result: live.served, accepted: false };
    const recorded = this.#withRecord(change, backing, owners);
    // Owners that are kept at a coarser grain can differ and still give the same record.
    if (same && jsonEqual(recorded.metadata.annotations, live.packedAnnotations ?? {})) {
      return { result: live.served, accepted: false };
    }
    const send = (): Promise<B> => objects.write(context, recorded, options.dryRun);
    const written = await (strategy.commit ? strategy.commit(write, send) : send());
    const result = versionOf(strategy, written);
    if (!options.dryRun) return { result: result.served, accepted: true };
    return {
      result: live && change.edit.applied ? withHiddenChangeNoted(result, live) : result.served,
      accepted: false,
    };
  }

  /** The stored form of an edit, with what only the server sets. */
  #settle({ context, live }: Change<B>, edit: Edit): KubeObject {
    const { uid, resourceVersion, generation, creationTimestamp, deletionTimestamp, deletionGracePeriodSeconds } =
      live?.stored.metadata ?? {};
    const system = {
      uid,
      resourceVersion,
      generation,
      creationTimestamp,
      deletionTimestamp,
      deletionGracePeriodSeconds,
    };
    const proposed = {
      ...edit.proposed,
      metadata: { ...edit.proposed.metadata, ...system },
      status: edit.stored?.['status'],
    };
    const object = this.#strategy.toStored?.({ ...edit, proposed }, context) ?? proposed;
    return this.#parts.allowOwnerReferences ? object : dropNewOwners(context, object, live?.stored);
  }

  #trackOwners({ edit, live, options }: Change<B>, next: KubeObject): KubeObject {
    return edit.applied ? next : this.#parts.fields.update({ live: live?.served, next, manager: options.fieldManager });
  }

  /** Webhooks see the defaults, but only what they change is added to what the caller sent. */
  async #mutate(change: Change<B>, sent: KubeObject, seen: KubeObject): Promise<KubeObject> {
    const place = { namespace: change.context.namespace, name: change.name };
    let stored = sent;
    await this.#parts.admission.mutate(this.#admissionRequest(change, seen), (patched) => {
      // Settled before it is defaulted, or a field that a webhook removes would be stored at its schema default.
      stored = this.#settle(change, { proposed: decodeObject(this.#strategy, patched, place).object, stored });
      return defaulted(this.#strategy, stored);
    });
    return stored;
  }

  #named(context: RequestContext, object: KubeObject): KubeObject {
    const { info, maxNameLength } = this.#strategy;
    const { generateName: prefix, namespace = '' } = object.metadata;
    const generates = maxNameLength !== undefined;
    const name = object.metadata.name || (generates && prefix ? generateName(prefix, maxNameLength) : '');
    if (!name && generates) {
      throw invalid(info, '', [field.required('metadata.name', 'name or generateName is required')]);
    }
    context.annotate('name', name);
    this.#refuse(name, this.#strategy.validateName(name, namespace));
    return { ...object, metadata: { ...object.metadata, name } };
  }

  async #prepare({ edit }: Change<B>, write: Write): Promise<Write> {
    return this.#strategy.prepare ? { ...write, object: await this.#strategy.prepare(write, edit) } : write;
  }

  async #validate(write: Write): Promise<void> {
    const { metadata } = write.object;
    this.#refuse(metadata.name, [
      ...validateObjectMeta({ ...metadata, managedFields: undefined }, write.previous?.metadata),
      ...validateNewOwners(write.object, write.previous),
      ...((await this.#strategy.validate?.(write)) ?? []),
    ]);
  }

  /** The object as it will be served, as far as that is known before the host has it. */
  #asAdmitted({ object, previous }: Write, owners: Owners): KubeObject {
    const { generation, creationTimestamp = timestamp() } = object.metadata;
    const moves = previous && generation !== undefined && !jsonEqual(object['spec'], previous['spec']);
    const metadata = {
      ...object.metadata,
      creationTimestamp,
      generation: moves ? generation + 1 : previous ? generation : 1,
    };
    const served = withOwners(defaulted(this.#strategy, { ...object, metadata }), owners);
    const unowned = this.#strategy.unownedPaths?.(object) ?? [];
    return unowned.length ? this.#parts.fields.disown(served, unowned) : served;
  }

  async #judgeNewOwners({ context, live }: Change<B>, object: KubeObject, backing: B): Promise<void> {
    if (newOwners(object, live?.stored).length === 0) return;
    await judgeAsDelete(this.#parts.deleteJudge, { context, info: this.#strategy.info, object, backing });
  }

  #withRecord({ context, edit, live }: Change<B>, backing: B, entries: Owners): B {
    const strategy = this.#strategy;
    const staysStale = !edit.applied && live?.ownedShape !== undefined && live.ownedShape !== shapeOf(live.stored);
    const annotations = fitAnnotations({
      annotations: backing.metadata.annotations ?? {},
      entries,
      cleared: live && (live.ownersCleared || clearsOwners(edit, live)),
      shape: staysStale ? STALE_SHAPE : shapeOf(strategy.fromBacking(backing)),
      lastAppliedKey: strategy.lastAppliedKey,
      warn: (text) => context.warn(text),
    });
    this.#refuse(strategy.nameOf(backing), validateAnnotationSize(annotations));
    return withAnnotations(backing, annotations);
  }

  #admissionRequest({ context, options, live }: Change<B>, object: KubeObject): AdmissionRequest {
    const { dryRun, stated } = options;
    const kind = live ? 'UpdateOptions' : 'CreateOptions';
    return {
      context,
      type: this.#strategy.info,
      operation: live ? 'UPDATE' : 'CREATE',
      name: object.metadata.name ?? '',
      object,
      oldObject: live?.served,
      dryRun,
      options: {
        apiVersion: 'meta.k8s.io/v1',
        kind,
        ...stated,
        dryRun: dryRun ? ['All'] : undefined,
      },
    };
  }

  #refuse(name: string | undefined, errors: FieldError[]): void {
    if (errors.length) throw invalid(this.#strategy.info, name ?? '', errors);
  }
}

/** An object without a record has no owners to clear, so its fields stay unrecorded. */
function clearsOwners<B extends KubeObject>({ proposed, applied }: Edit, live: Version<B>): boolean {
  const sent = proposed.metadata.managedFields;
  return !applied && live.ownedShape !== undefined && sent !== undefined && isReset(sent);
}
