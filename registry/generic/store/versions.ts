import type { KubeObject, ManagedFieldsEntry, StringMap } from '../../../apis/meta/types.js';
import type { View } from '../cacher/view.js';
import { readOwners, unpackLastApplied } from '../fieldmanager/record.js';
import type { Strategy } from './strategy.js';

/** One version of an object, in each of its forms. */
export interface Version<B extends KubeObject> {
  /** With kubectl's last-applied copy unpacked, and without its own managedFields: left out, the host keeps them. */
  backing: B;
  /** The backing object's annotations as the host has them. */
  packedAnnotations?: StringMap;
  /** Without schema defaults or managedFields. */
  stored: KubeObject;
  /** As callers see it. */
  served: KubeObject;
  /** The shape that the object had when its field owners were recorded. */
  ownedShape?: string;
  /** A caller has cleared its field owners at some time. */
  ownersCleared: boolean;
}

export function versionOf<B extends KubeObject>(strategy: Strategy<B>, raw: B): Version<B> {
  const { annotations } = raw.metadata;
  const unpacked = annotations && unpackLastApplied(annotations, strategy.lastAppliedKey);
  const backing = { ...raw, metadata: { ...raw.metadata, annotations: unpacked, managedFields: undefined } };
  const stored = strategy.fromBacking(backing);
  const owners = readOwners(annotations);
  return {
    backing,
    packedAnnotations: annotations,
    stored,
    served: withOwners(defaulted(strategy, stored), owners?.entries),
    ownedShape: owners?.shape,
    ownersCleared: owners?.cleared ?? false,
  };
}

export function defaulted<B extends KubeObject>(strategy: Strategy<B>, object: KubeObject): KubeObject {
  return strategy.withDefaults?.(object) ?? object;
}

export function withOwners(object: KubeObject, managedFields: ManagedFieldsEntry[] | undefined): KubeObject {
  return {
    ...object,
    metadata: { ...object.metadata, managedFields: managedFields?.length ? managedFields : undefined },
  };
}

export function viewOf<B extends KubeObject>(strategy: Strategy<B>): View<B> {
  return {
    info: strategy.info,
    partition: strategy.partition,
    hostSelector: strategy.hostSelector,
    unreadableAnnotation: strategy.unreadableAnnotation,
    backingName: (name) => strategy.backingName(name),
    nameOf: (backing) => strategy.nameOf(backing),
    present: (backing) => versionOf(strategy, backing).served,
  };
}
