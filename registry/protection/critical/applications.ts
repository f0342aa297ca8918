import { applicationKindOf, applicationNameOf, APPS_GROUP } from '../../../apis/apps/release.js';
import { HELM_RELEASES } from '../../../apis/helm/types.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { sameObject, groupResourceName, type ObjectRef, type TypeRef } from '../../../apis/protection/types.js';
import type { DefinitionCatalog } from '../../apps/definitions/catalog.js';
import type { Definition } from '../../apps/definitions/definition.js';
import { markedBackingOf } from './marked.js';

// A CriticalResource may name an application or its HelmRelease. Both mean the same object.

export const RELEASES: TypeRef = { group: HELM_RELEASES.group, resource: HELM_RELEASES.plural };

export function isRelease(type: TypeRef): boolean {
  return groupResourceName(type) === groupResourceName(RELEASES);
}

export function definitionOf(catalog: DefinitionCatalog, { group, resource }: TypeRef): Definition | undefined {
  return group === APPS_GROUP ? catalog.definitions.find(({ plural }) => plural === resource) : undefined;
}

/**
 * The host object that stores one of ours. Any other reference is returned as it is. `unprefixed` lists the
 * applications whose release is named without the kind's prefix.
 */
export function backingRef(catalog: DefinitionCatalog, ref: ObjectRef, unprefixed: readonly ObjectRef[]): ObjectRef {
  const definition = definitionOf(catalog, ref);
  if (!definition) return { ...ref, ...markedBackingOf(ref)?.type };
  const prefix = unprefixed.some((application) => sameObject(application, ref)) ? '' : definition.prefix;
  return { ...ref, ...RELEASES, name: prefix + ref.name };
}

export function applicationRefOf(catalog: DefinitionCatalog, release: KubeObject): ObjectRef | undefined {
  const definition = catalog.byKind(applicationKindOf(release) ?? '');
  if (!definition) return undefined;
  const name = applicationNameOf(release, definition.prefix);
  return { group: APPS_GROUP, resource: definition.plural, namespace: release.metadata.namespace, name };
}
