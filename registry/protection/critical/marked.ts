import type { KubeObject, ResourceType, StringMap } from '../../../apis/meta/types.js';
import { typeName, type ObjectRef, type TypeRef } from '../../../apis/protection/types.js';
import { TENANT_SECRETS } from '../../core/tenant-secrets/strategy.js';
import { MARKED } from '../../marked/metadata.js';
import { SECURITY_GROUPS } from '../../sdn/strategy.js';

// A TenantSecret or a SecurityGroup, and the marked object that stores it, are one object with two types.

const PAIRS = [TENANT_SECRETS, SECURITY_GROUPS].map(({ strategy, backingType, marker }) => ({
  shown: typeOf(strategy.info),
  stored: typeOf(backingType),
  marker,
}));

function typeOf({ group, plural }: Pick<ResourceType, 'group' | 'plural'>): TypeRef {
  return { group, resource: plural };
}

/** The objects that store one of those two types. */
export function markedBackingOf(type: TypeRef): { type: TypeRef; matchLabels: StringMap } | undefined {
  const pair = PAIRS.find(({ shown }) => typeName(shown) === typeName(type));
  return pair && { type: pair.stored, matchLabels: { [pair.marker]: MARKED } };
}

/** What we show this object of the host as, if it is marked. */
export function servedRefOf(ref: ObjectRef, { metadata }: KubeObject): ObjectRef | undefined {
  const pair = PAIRS.find(({ stored }) => typeName(stored) === typeName(ref));
  return pair && metadata.labels?.[pair.marker] === MARKED ? { ...ref, ...pair.shown } : undefined;
}
