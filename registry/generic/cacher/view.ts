import type { KubeObject, ResourceInfo } from '../../../apis/meta/types.js';

/** How one served resource is derived from the backing objects in a watch cache. */
export interface View<B extends KubeObject> {
  info: ResourceInfo;
  /** Which of the cache's objects belong to the resource: those for which `partitionsOf` gives this name. */
  partition: string;
  /** A label selector that narrows a read from the host to this partition, or to a superset of it. */
  hostSelector: string;
  /** Marks the placeholder that lists and watches show for an object on which `present` throws. */
  unreadableAnnotation: string;
  backingName(name: string): string;
  /** Converts to the served object. It must be pure, and keep the namespace and the resourceVersion. */
  present(backing: B): KubeObject;
  /** The name that `present` would give. `backing` holds only a name and a namespace. */
  nameOf(backing: Pick<B, 'metadata'>): string;
}
