import { deleteOptionsObject, type DeleteOptions } from '../../../apis/meta/options.js';
import { forbidden, StatusError } from '../../../apis/meta/status.js';
import type { KubeObject, ResourceInfo } from '../../../apis/meta/types.js';
import type { Admission, AdmissionRequest } from '../admission.js';
import type { RequestContext } from '../resource.js';

export interface Deletion {
  context: RequestContext;
  info: ResourceInfo;
  /** As callers see it. */
  object: KubeObject;
  backing: KubeObject;
}

/** Protects objects from deletion. */
export interface DeleteGuard {
  /** Why the object must stay, if it must. Throws a 503 if that cannot be told. */
  reasonToKeep(deletion: Deletion): Promise<string | undefined>;
}

/** Everything that may refuse a delete. */
export interface DeleteChecks {
  admission: Admission;
  guards: readonly DeleteGuard[];
}

/** A guard's refusal. A deletecollection skips such an object, whereas any other error ends it. */
export class DeleteProtected extends StatusError {}

/** Throws unless the guards and admission all allow the delete. */
export async function validateDelete(
  { admission, guards }: DeleteChecks,
  deletion: Deletion,
  options: DeleteOptions,
): Promise<void> {
  const { context, info, object } = deletion;
  const { name = '' } = object.metadata;
  // Webhooks may have side effects, so they are not told of a delete that a guard refuses.
  const reasons = (await Promise.all(guards.map((guard) => guard.reasonToKeep(deletion)))).filter(Boolean);
  if (reasons.length) {
    const { code, reason, message, details } = forbidden(info, name, reasons.join('; '));
    throw new DeleteProtected(code, reason, message, { details });
  }
  const request: AdmissionRequest = {
    context,
    type: info,
    operation: 'DELETE',
    name,
    oldObject: object,
    dryRun: options.dryRun,
    options: deleteOptionsObject(options),
  };
  await admission.mutate(request, () => object);
  await admission.validate(request);
}
