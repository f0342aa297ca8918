import type { KubeObject, ResourceInfo } from '../../../apis/meta/types.js';
import type { PartitionRef } from './entry.js';
import type { PackedText } from './packed-item.js';

/** How one served resource is derived from the backing objects in a watch cache. */
export interface View<B extends KubeObject> {
  info: ResourceInfo;
  /** Which of the cache's objects belong to the resource: those for which `partitionsOf` gives one of these names. */
  partition: PartitionRef;
  /** A label selector that narrows a read from the host to this partition, or to a superset of it. */
  hostSelector: string;
  /** Marks the placeholder that lists and watches show for an object on which `present` throws. */
  unreadableAnnotation: string;
  backingName(name: string): string;
  /**
   * Converts to the served object. It must be pure, and keep the namespace and the resourceVersion. With `lightOnly`, it
   * throws `TooHeavy` if the backing object unpacks to a heavy one.
   */
  present(backing: B, lightOnly?: boolean): KubeObject;
  /** Without one, heavy objects too are converted in this thread. */
  worker?: ViewWorker;
  /** The name that `present` would give. `backing` holds only a name and a namespace. */
  nameOf(backing: Pick<B, 'metadata'>): string;
}

/** Runs the same view in a worker thread. */
export interface ViewWorker {
  /** `undefined` if the object takes more memory than the thread has. */
  present(
    entry: { namespace: string; json: Buffer },
    signal: AbortSignal,
  ): Promise<{ text: PackedText; failedAt?: string } | undefined>;
}
