import type { ResourceInfo } from '../../../apis/meta/resource-info.js';
import type { KubeObject } from '../../../apis/meta/types.js';

/** How one served resource sees its backing objects. */
export interface View<B extends KubeObject> {
  info: ResourceInfo;
  /** The resource is the backing objects that the cache files under this partition. */
  partition: string;
  /** A label selector that narrows a read from the host to this partition, or to a superset of it. */
  hostSelector: string;
  /** The annotation that marks, in lists and watches, the stand-in for an object on which `present` throws. */
  unreadableAnnotation: string;
  backingName(name: string): string;
  /** The served object, whole. A pure function of the backing object, whose namespace and versions it shares. */
  present(backing: B): KubeObject;
  /** The name that `present` gives. It is shown nothing of the backing object but its name and namespace. */
  nameOf(backing: Pick<B, 'metadata'>): string;
}
