import type { FieldError } from '../../../apis/meta/field-errors.js';
import type { Json, JsonObject } from '../../../apis/meta/json.js';
import type { Schema } from '../../../apis/meta/schema.js';
import type { KubeObject, ResourceInfo, ResourceType, SubresourceInfo } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import type { RecordFormat } from '../fieldmanager/record.js';
import type { RequestContext } from '../resource.js';
import type { Storage } from '../storage/storage.js';
import type { DeleteGuard } from './deletion.js';

declare const form: unique symbol;

/** An object as it is stored: without schema defaults. Any managedFields on it are ignored by the mapping. */
export type Stored<T extends KubeObject = KubeObject> = T & { readonly [form]: 'stored' };

/**
 * An object as callers and admission see it: with its schema defaults and its managedFields. The compiler refuses it
 * where a `Stored` is wanted, because storing a default would pin it to today's value.
 */
export type Served = KubeObject & { readonly [form]: 'served' };

/** What a strategy may declare to be the stored form: anything but a served object. */
type NotServed = KubeObject & { readonly [form]?: 'stored' };

/** All that is particular to one writable resource, whose objects are stored as backing objects of the type `B`. */
export interface Strategy<B extends KubeObject> {
  info: ResourceInfo;
  mapping: Mapping<B>;
  rules: WriteRules;
  wording?: Wording<B>;
  /** The resource's own reason to refuse a delete, beside those that all resources share. */
  guard?: DeleteGuard;
  /** For a resource that keeps an object in more than one object of `mapping.backingType`. */
  storage?(host: HostClient): Storage<B>;
  /** Kept under `mapping.records.historyKey`. */
  history?: History<B>;
  /** One for each of `info.subresources` but `status`. */
  subresources?: readonly Subresource<B>[];
}

/** One version of an object, in each of its forms. */
export interface ObjectVersion<B extends KubeObject> {
  /** With kubectl's last-applied copy unpacked. Its own managedFields are left out, so that the host keeps them. */
  backing: B;
  stored: Stored;
  served: Served;
  /** The record of its history, which `backing` does not hold. */
  history?: string;
}

/** A record of an object's past. It gets the room that all else leaves, so it never causes a refusal. */
export interface History<B extends KubeObject> {
  /** The record after a change, in at most `room` bytes. `undefined` for none. */
  record(change: Change<B>, room: number): string | undefined;
  /** Whether two versions agree in all that a history records. */
  isSame(a: B, b: B): boolean;
  /** Whether the record takes too long for the main thread. */
  isHeavy(record: string): boolean;
}

export interface Change<B extends KubeObject> {
  /** Absent on create. */
  current?: ObjectVersion<B>;
  next: B;
  user: string;
  manager: string;
}

/** Another view of an object. A write through it is an update of the object itself. */
export interface Subresource<B extends KubeObject> {
  info: SubresourceInfo;
  /** Reads what the view needs beside the object. Each attempt does so anew, or a retry could undo a newer write. */
  open(context: RequestContext): SubresourceView<B> | Promise<SubresourceView<B>>;
}

export interface SubresourceView<B extends KubeObject> {
  /** The fields of the answer, beside `apiVersion`, `kind` and `metadata`. */
  show(version: ObjectVersion<B>): JsonObject;
  /**
   * The edit of the object that a body asks for. The body has been checked against the types of `info.schema`. For a
   * patch it is what `show` gives with the patch applied, and `named` has the fields that the patch named.
   */
  edit(context: RequestContext, body: KubeObject, version: ObjectVersion<B>, named?: JsonObject): Edit | Promise<Edit>;
}

/** How an object and its backing object are made from each other. Every function is pure. */
export interface Mapping<B extends KubeObject> {
  backingType: ResourceType;
  /** Selects the backing objects of this resource. No other is ever shown, changed or deleted. */
  labelSelector: string;
  /** The annotations in which the store keeps its own records on a backing object. */
  records: RecordFormat;
  /** No managedFields are recorded. That suits a resource with no update or patch, where they could never conflict. */
  keepsNoOwners?: boolean;
  backingName: (name: string) => string;
  /** A second name under which another writer may have stored the backing object. */
  fallbackName?(name: string): string | undefined;
  nameOf: (backing: Pick<B, 'metadata'>) => string;
  fromBacking(backing: B): NotServed;
  /** Adds what every read shows and nothing stores. */
  withDefaults?(object: Stored): KubeObject;
  /** `current` with only the fields that the object owns changed. For a create, a new backing object. */
  toBacking(object: Stored, current: B | undefined, edit?: Edit): B;
}

/** A resource's rules for a create or an update, in the order in which they run. None changes its arguments. */
export interface WriteRules {
  /** The schema that request bodies are pruned by, if that is not `info.schema`. */
  bodySchema?: Schema;
  /** The metadata that a PUT without a resourceVersion keeps when it leaves the field out. All four by default. */
  keptIfLeftOut?: readonly ('labels' | 'annotations' | 'finalizers' | 'ownerReferences')[];
  /** Respells the manifest of a server-side apply as a read would show it, so that it claims the right fields. */
  normalizeApplied?(config: KubeObject, context: RequestContext): KubeObject;
  /** Reduces an edit to its stored form. Runs before mutating admission, and again on the result of each webhook. */
  toStored(edit: Edit, context: RequestContext): NotServed;
  /** The longest name that `generateName` may produce. Absent if the resource takes no `generateName`. */
  maxNameLength?: number;
  /** Runs on create only. */
  validateName?(name: string, namespace: string): FieldError[];
  /** Makes the last change to the object, after mutating admission. `edit` is the caller's, without the webhooks'. */
  prepare?(write: Write, edit: Edit): Promise<Stored>;
  /** Reports every problem, so that one round trip is enough to fix them all. */
  validate(write: Write, edit: Edit): FieldError[] | Promise<FieldError[]>;
  /** The paths that no field manager may own. */
  unownedPaths?: string[][];
  /** The paths that hold the server's values. No field manager owns one, except an applier whose manifest states it. */
  defaultedPaths?(object: Stored): string[][];
  /** Surrounds the call to the storage, for a rule that spans several objects, such as a quota. */
  commit?<T>(write: Write, send: () => Promise<T>): Promise<T>;
}

/** What callers are told where the store's own words will not do. */
export interface Wording<B extends KubeObject> {
  /** Rewords the storage's refusal of a backing object, whose field paths and keys are not the caller's. */
  refusal?(text: string): string;
  /** Why a name is taken by a backing object that is not this resource's. Without it, such an object stays hidden. */
  nameClash?(backing: B): string;
  deleteWarning?(backing: B): string | undefined;
  /** A finished delete answers with the object's last state, not with a Status. */
  deleteReturnsObject?: boolean;
  /** The object that a delete answers with, if that is not what a read would show. */
  deleted?(backing: B): KubeObject;
}

/** What a caller, or a mutating webhook, wants the object to become, and how it said so. */
export interface Edit {
  /** It may hold schema defaults that the caller only read and sent back. */
  proposed: KubeObject;
  /** The object before the edit. Absent on create. */
  stored?: Stored;
  /** The status in the body of a create. The store itself never keeps it. */
  status?: Json;
  /** A subresource has given these paths the server's values, or removed those. They join `defaultedPaths`. */
  defaulted?: readonly (readonly string[])[];
  /**
   * `proposed` has an earlier stored form, and `defaulted` are all of that form's defaulted paths. `guessed` are those,
   * dotted and within the spec, of which that was not known for sure.
   */
  restored?: { guessed: readonly string[] };
  /** The fields that a patch or an apply named, as a tree from the object's root. */
  named?: JsonObject;
  /** The paths that a JSON patch removed by name. */
  removed?: readonly (readonly string[])[];
  /** It is a server-side apply, so `named` is the caller's whole intent. */
  applied?: boolean;
  /** It is a PUT, so `proposed` is all that the caller sent. */
  replaced?: boolean;
  /** It is `kubectl replace` of a file without a UID, which therefore was not made from a read. */
  fromFile?: boolean;
  /** It sends a whole manifest or form, perhaps the one that created the object, and not a change to what was read. */
  restated?: boolean;
}

/** A create or an update, after mutating admission. */
export interface Write {
  context: RequestContext;
  dryRun: boolean;
  object: Stored;
  /** Absent on create. */
  previous?: Stored;
  /** The name of the backing object. Absent on create. */
  backingName?: string;
}
