import {
  CRITICAL_RESOURCES,
  namespaceOf,
  objectName,
  OWN_CRD,
  refTo,
  type CriticalResource,
  type ObjectRef,
} from '../../../apis/protection/types.js';
import { append, pathBetween } from '../graph.js';

/**
 * Builds the graph of which objects cannot be deleted before which others, leaving out Finalizer blockers, which name
 * no object. The returned function gives the cycle that is closed if `waiter` waits for `awaited`, from `waiter` back
 * to it. `backingRef` maps an object that we serve to the one that stores it, so that the two are one node.
 */
export function cycleFinder(
  criticals: readonly CriticalResource[],
  backingRef: (ref: ObjectRef) => ObjectRef,
): (waiter: ObjectRef, awaited: ObjectRef) => string[] | undefined {
  const nodeOf = (ref: ObjectRef): string => objectName(backingRef(ref));
  const waitsFor = new Map<string, string[]>();
  for (const critical of criticals) {
    const { resource, deletionBlockers = [] } = critical.spec;
    for (const waiter of waitersFor(critical)) append(waitsFor, nodeOf(waiter), nodeOf(resource));
    for (const blocker of deletionBlockers) {
      if (blocker.type === 'SpecificResource') append(waitsFor, nodeOf(resource), nodeOf(blocker.specificResource));
    }
  }

  return (waiter, awaited) => {
    const [start, next] = [nodeOf(waiter), nodeOf(awaited)];
    const back = start === next ? undefined : pathBetween(next, start, (node) => waitsFor.get(node) ?? []);
    return back && [start, ...back];
  };
}

/** What cannot be deleted before a protected resource: its CriticalResource, their CRD and its namespace. */
export function waitersFor(critical: CriticalResource): ObjectRef[] {
  const namespace = namespaceOf(critical.spec.resource);
  return [refTo(CRITICAL_RESOURCES, critical), OWN_CRD, ...(namespace ? [namespace] : [])];
}
