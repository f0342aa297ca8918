import type { KubeObject } from '../../../apis/meta/types.js';
import type { ParamKind } from '../generic/types.js';

/** What a verdict needs is not at hand, as opposed to known not to exist. The message says why. */
export class NotAtHand extends Error {}

/** The objects of a cluster, or what stands in for them. Each method may throw `NotAtHand`. */
export interface ClusterObjects {
  /** `undefined` if there is no such kind. */
  ofKind(kind: ParamKind): Promise<ObjectsOfKind | undefined>;
}

/** The namespace is empty for a cluster-scoped kind. */
export interface ObjectsOfKind {
  namespaced: boolean;
  get(namespace: string, name: string): Promise<KubeObject | undefined>;
  list(namespace: string): Promise<KubeObject[]>;
}

/** The result of the work, or the `NotAtHand` that it throws. */
export function orNotAtHand<T>(work: Promise<T>): Promise<T | NotAtHand> {
  return work.catch((error: unknown) => {
    if (error instanceof NotAtHand) return error;
    throw error;
  });
}
