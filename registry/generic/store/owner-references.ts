import { field, type FieldError } from '../../../apis/meta/field-errors.js';
import { StatusError } from '../../../apis/meta/status.js';
import type { KubeObject, OwnerReference } from '../../../apis/meta/types.js';
import type { RequestContext } from '../resource.js';
import type { DeleteJudge, Deletion } from './deletion.js';
import { scoped } from './guaranteed-update.js';

/** A reference with a known UID under another name is new too: the collector would find that owner gone. */
function identityOf({ uid, name, kind, apiVersion }: OwnerReference): string {
  return JSON.stringify([uid, name, kind, apiVersion]);
}

export function newOwners(object: KubeObject, previous: KubeObject | undefined): OwnerReference[] {
  const known = new Set(previous?.metadata.ownerReferences?.map(identityOf));
  return (object.metadata.ownerReferences ?? []).filter((owner) => !known.has(identityOf(owner)));
}

export function dropNewOwners(
  context: RequestContext,
  object: KubeObject,
  previous: KubeObject | undefined,
): KubeObject {
  const added = new Set(newOwners(object, previous));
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

export function validateNewOwners(object: KubeObject, previous: KubeObject | undefined): FieldError[] {
  const why = 'an object shares its UID with the one that it is stored as, and cannot own itself';
  return newOwners(object, previous)
    .filter(({ uid }) => uid === previous?.metadata.uid)
    .map(({ uid }) => field.invalid('metadata.ownerReferences.uid', uid, why));
}

/** The collector deletes through the backing object, past our guards, so giving an owner is judged as deleting. */
export async function judgeAsDelete(judge: DeleteJudge, deletion: Deletion): Promise<void> {
  const context = scoped(deletion.context, { warn: () => {} });
  try {
    await context.authorize('delete', deletion.object.metadata.name ?? '');
    await judge.judge({ ...deletion, context }, { dryRun: true });
  } catch (cause) {
    if (!(cause instanceof StatusError)) throw cause;
    const message = `an owner can be added only to an object that could be deleted now: ${cause.message}`;
    throw new StatusError(cause.code, cause.reason, message, { details: cause.details, cause });
  }
}
