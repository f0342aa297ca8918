import type { KubeObject, ResourceType, StringMap } from '../../../apis/meta/types.js';
import { groupResourceName, type ObjectRef, type TypeRef } from '../../../apis/protection/types.js';
import { MARKED } from '../../backing/marked-metadata.js';
import { TENANT_SECRETS } from '../../core/tenant-secrets/strategy.js';
import { SECURITY_GROUPS } from '../../sdn/strategy.js';

// A TenantSecret or a SecurityGroup is stored as a host object with a marker label. Both mean the same object.

const PAIRS = [TENANT_SECRETS, SECURITY_GROUPS].map(({ info, mapping, marker }) => ({
  served: typeRefOf(info),
  stored: typeRefOf(mapping.backingType),
  marker,
}));

function typeRefOf({ group, plural }: Pick<ResourceType, 'group' | 'plural'>): TypeRef {
  return { group, resource: plural };
}

/** The host type and the label that store TenantSecrets or SecurityGroups. `undefined` for any other type. */
export function markedBackingOf(type: TypeRef): { type: TypeRef; matchLabels: StringMap } | undefined {
  const pair = PAIRS.find(({ served }) => groupResourceName(served) === groupResourceName(type));
  return pair && { type: pair.stored, matchLabels: { [pair.marker]: MARKED } };
}

/** The TenantSecret or SecurityGroup that this host object stores, if it has the marker label. */
export function servedRefOf(ref: ObjectRef, { metadata }: KubeObject): ObjectRef | undefined {
  const pair = PAIRS.find(({ stored }) => groupResourceName(stored) === groupResourceName(ref));
  return pair && metadata.labels?.[pair.marker] === MARKED ? { ...ref, ...pair.served } : undefined;
}
