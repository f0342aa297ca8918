import type { FieldError } from '../../../apis/meta/field-errors.js';
import type { JsonObject } from '../../../apis/meta/json.js';
import type { Schema } from '../../../apis/meta/schema.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import type { View } from '../cacher/view.js';
import type { RequestContext } from '../resource.js';

/** What a caller, or a mutating webhook, made of an object that it read. */
export interface Edit {
  proposed: KubeObject;
  /** The stored form of what was read. Absent on create. */
  stored?: KubeObject;
  /** The fields that a patch or an apply named, as a tree from the object's root. */
  named?: JsonObject;
  /** The paths that a JSON patch removed by name. */
  removed?: readonly (readonly string[])[];
  /** It is a server-side apply, so `named` is the caller's whole intent. */
  applied?: boolean;
  /** It is a PUT, so `proposed` is all that the caller sent. */
  replaced?: boolean;
  /** It is `kubectl replace` of an object without a UID, which therefore was never read. */
  fromFile?: boolean;
  /** It states a manifest or a form, which may be the one that made the object, and not a change to what was read. */
  restated?: boolean;
}

/** A create or an update, in stored form: without schema defaults. */
export interface Write {
  context: RequestContext;
  object: KubeObject;
  /** Absent on create. */
  previous?: KubeObject;
  /** The name of the backing object. Absent on create. */
  backingName?: string;
}

/**
 * What a writable resource gives the store: its mapping both ways, and its own rules. The hooks are listed in the
 * order in which a write meets them. None changes its arguments.
 */
export interface Strategy<B extends KubeObject> extends Omit<View<B>, 'present'> {
  /** Whether a backing object is one of this resource. Any other is never shown, changed or deleted. */
  owns(backing: B): boolean;
  /** Another name under which the backing object may have been stored by somebody else. */
  fallbackName?(name: string): string | undefined;
  /** The stored form: no schema defaults and no managedFields. */
  fromBacking(backing: B): KubeObject;
  withDefaults?(object: KubeObject): KubeObject;

  /** The schema that request bodies are pruned by, if not `info.schema`. */
  bodySchema?: Schema;
  /** The metadata that a PUT without a resourceVersion keeps if it leaves the field out. All four by default. */
  keptIfLeftOut?: readonly ('labels' | 'annotations' | 'finalizers' | 'ownerReferences')[];
  /** A server-side apply's manifest, spelled as the object is read, so that it claims the right fields. */
  toApplied?(config: KubeObject, context: RequestContext): KubeObject;
  /** The stored form of an edit. Runs before mutating admission, and again on each webhook's result. */
  toStored?(edit: Edit, context: RequestContext): KubeObject;
  /** The longest name that `generateName` may produce. Absent if the resource takes no `generateName`. */
  maxNameLength?: number;
  /** Create only. */
  validateName(name: string, namespace: string): FieldError[];
  /** The last change to the object, after mutating admission. `edit` is the caller's own. */
  prepare?(write: Write, edit: Edit): Promise<KubeObject>;
  /** Reports every problem, so that one round trip is enough to fix them all. */
  validate?(write: Write): FieldError[] | Promise<FieldError[]>;
  /** Paths that no field manager may own. */
  unownedPaths?(object: KubeObject): string[][];
  /** `current` with only what the object owns changed, our records included. For a create, a new backing object. */
  toBacking(object: KubeObject, current: B | undefined): B;
  /** The backing object's annotation that holds kubectl's last-applied copy. */
  lastAppliedKey: string;
  /** Surrounds the call to the host, for a rule that spans several objects. */
  commit?(write: Write, send: () => Promise<B>): Promise<B>;
  /** Rewords the host's refusal, where its field paths or keys are not the caller's. */
  reword?(text: string): string;
  /** Why a name is taken by a backing object that this resource does not own. Absent if that is not to be told. */
  explainClash?(backing: B): string;

  deleteWarning?(backing: B): string | undefined;
  /** A finished delete answers with the object's last state, not with a Status. */
  deleteAnswersObject?: boolean;
}
