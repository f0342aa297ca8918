import { field, type FieldError } from '../../../apis/meta/field-errors.js';
import { StatusError } from '../../../apis/meta/status.js';
import type { KubeObject, OwnerReference } from '../../../apis/meta/types.js';
import { contextWith, type RequestContext } from '../resource.js';
import { validateDelete, type DeleteChecks, type Deletion } from './deletion.js';
import type { Stored } from './strategy.js';

/** A known UID under another name counts as a new owner, because the garbage collector would find that owner gone. */
function ownerKey({ uid, name, kind, apiVersion }: OwnerReference): string {
  return JSON.stringify([uid, name, kind, apiVersion]);
}

export function newOwnerReferences(object: KubeObject, previous: KubeObject | undefined): OwnerReference[] {
  const known = new Set(previous?.metadata.ownerReferences?.map(ownerKey));
  return (object.metadata.ownerReferences ?? []).filter((owner) => !known.has(ownerKey(owner)));
}

export function dropNewOwnerReferences(context: RequestContext, object: Stored, previous: Stored | undefined): Stored {
  const added = new Set(newOwnerReferences(object, previous));
  if (added.size === 0) return object;
  context.warn(
    'metadata.ownerReferences: new owners are dropped, because the server runs without --allow-owner-references',
  );
  const known = new Map(previous?.metadata.ownerReferences?.map((owner) => [owner.uid, owner]));
  const ownerReferences = object.metadata.ownerReferences?.flatMap((owner) =>
    added.has(owner) ? (known.get(owner.uid) ?? []) : owner,
  );
  return { ...object, metadata: { ...object.metadata, ownerReferences } };
}

export function validateOwnerReferences(object: KubeObject, previous: KubeObject | undefined): FieldError[] {
  const why = 'an object shares its UID with the one that it is stored as, and cannot own itself';
  return newOwnerReferences(object, previous)
    .filter(({ uid }) => uid === previous?.metadata.uid)
    .map(({ uid }) => field.invalid('metadata.ownerReferences.uid', uid, why));
}

/**
 * The garbage collector deletes the backing object directly, past our guards and policies. So an owner may be added
 * only by a caller who could delete the object at this moment.
 */
export async function validateAsDelete(checks: DeleteChecks, deletion: Deletion): Promise<void> {
  const context = contextWith(deletion.context, { warn: () => {} });
  try {
    await context.authorize('delete', deletion.object.metadata.name ?? '');
    await validateDelete(checks, { ...deletion, context }, { dryRun: true });
  } catch (cause) {
    if (!(cause instanceof StatusError)) throw cause;
    const message = `an owner can be added only to an object that could be deleted now: ${cause.message}`;
    throw new StatusError(cause.code, cause.reason, message, { details: cause.details, cause });
  }
}
