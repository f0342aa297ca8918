import type { JsonObject } from '../../../apis/meta/json.js';
import type { DeleteOptions } from '../../../apis/meta/options.js';
import type { ResourceInfo } from '../../../apis/meta/resource-info.js';
import { forbidden, StatusError } from '../../../apis/meta/status.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import type { Admission, AdmissionRequest } from '../admission.js';
import type { RequestContext } from '../resource.js';

export interface Deletion {
  context: RequestContext;
  info: ResourceInfo;
  /** As callers see it. */
  object: KubeObject;
  backing: KubeObject;
}

export interface DeleteGuard {
  /** Why the object must stay, if it must. Throws a 503 if that cannot be told. */
  objection(deletion: Deletion): Promise<string | undefined>;
}

/** A guard's refusal. A deletecollection skips such an object, where any other error ends it. */
export class Protected extends StatusError {
  constructor(info: ResourceInfo, name: string, why: string) {
    const { code, reason, message, details } = forbidden(info, name, why);
    super(code, reason, message, { details });
  }
}

export function deleteOptionsObject({ dryRun, ...rest }: DeleteOptions): JsonObject {
  return { apiVersion: 'meta.k8s.io/v1', kind: 'DeleteOptions', ...rest, dryRun: dryRun ? ['All'] : undefined };
}

/** Everything that may refuse a delete: admission and the guards. */
export class DeleteJudge {
  readonly #admission: Admission;
  readonly #guards: readonly DeleteGuard[];

  constructor(admission: Admission, guards: readonly DeleteGuard[]) {
    this.#admission = admission;
    this.#guards = guards;
  }

  async judge(deletion: Deletion, options: DeleteOptions): Promise<void> {
    const { context, info, object } = deletion;
    const { name = '' } = object.metadata;
    const request: AdmissionRequest = {
      context,
      type: info,
      operation: 'DELETE',
      name,
      oldObject: object,
      dryRun: options.dryRun,
      options: deleteOptionsObject(options),
    };
    // Webhooks may have side effects, so they are not told of a delete that a guard refuses.
    const objections = await Promise.all(this.#guards.map((guard) => guard.objection(deletion)));
    if (objections.some(Boolean)) throw new Protected(info, name, objections.filter(Boolean).join('; '));
    await this.#admission.mutate(request, () => object);
    await this.#admission.validate(request);
  }
}
