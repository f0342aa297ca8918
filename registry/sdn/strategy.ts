import type { FieldError } from '../../apis/meta/field-errors.js';
import { jsonEqual, nonEmpty } from '../../apis/meta/json.js';
import { invalid } from '../../apis/meta/status.js';
import { apiVersionOf, type ObjectMeta } from '../../apis/meta/types.js';
import { CILIUM_POLICIES, type SecurityGroup, type SecurityGroupSpec } from '../../apis/sdn/types.js';
import { filterKeys, MarkedMetadata } from '../backing/marked-metadata.js';
import { markedMapping, type MarkedResource } from '../backing/marked-resource.js';
import { CALLER_PREFIX, validatePrefixedKeys } from '../backing/prefixed-keys.js';
import type { Edit, Write } from '../generic/store/strategy.js';
import { acceptedFinalizers, shownFinalizers, storedFinalizers } from './finalizers.js';
import { SECURITY_GROUP_INFO as INFO } from './info.js';
import { ATTACHMENTS, toGroupSpec, toPolicySpec, type CiliumPolicy } from './policy.js';
import { canonicalSpec } from './spec.js';
import { mixedPeerWarnings, validateGroupName, validateSize, validateSpec } from './validate.js';

const METADATA = new MarkedMetadata('sdn.cozystack.io/securitygroup', (key) => key === ATTACHMENTS);

export const SECURITY_GROUPS: MarkedResource<CiliumPolicy> = {
  info: INFO,
  marker: METADATA.marker,
  optional: true,
  mapping: {
    ...markedMapping(METADATA),
    backingType: CILIUM_POLICIES,
    fromBacking: toSecurityGroup,
    toBacking: toPolicy,
  },
  // `validate` checks the name together with the spec, so that one answer names every problem.
  rules: { keptIfLeftOut: ['finalizers', 'ownerReferences'], normalizeApplied, toStored, validate },
  wording: { refusal: (text) => text.replaceAll(CALLER_PREFIX, ''), deleteReturnsObject: true },
};

function toSecurityGroup(policy: CiliumPolicy): SecurityGroup {
  const { deletionTimestamp, ownerReferences, finalizers } = policy.metadata;
  return {
    apiVersion: apiVersionOf(INFO),
    kind: INFO.kind,
    metadata: {
      ...METADATA.shown(policy),
      deletionTimestamp,
      ownerReferences,
      finalizers: shownFinalizers(finalizers),
    },
    spec: toGroupSpec(policy),
  };
}

/** Two managers that spell one rule differently do not conflict. An empty list is still a claim on its field. */
function normalizeApplied(config: SecurityGroup): SecurityGroup {
  const filled = Object.entries(canonicalSpec(config.spec)).filter(([, list]) => list);
  const spec = config.spec && { ...config.spec, ...Object.fromEntries(filled) };
  return { ...config, metadata: METADATA.accepted(config.metadata), spec };
}

function toStored({ proposed, stored }: Edit): SecurityGroup {
  const { generateName, ...metadata } = METADATA.accepted(proposed.metadata);
  const excess = validateSize(proposed['spec'], stored?.['spec']);
  if (excess.length) throw invalid(INFO, metadata.name ?? '', excess);
  return {
    ...proposed,
    metadata: { ...metadata, finalizers: acceptedFinalizers(metadata.finalizers, stored?.metadata.finalizers) },
    spec: canonicalSpec((proposed as SecurityGroup).spec),
  };
}

/** Rules that a write leaves alone are not validated again, or an old group could never lose a finalizer. */
function validate({ context, object, previous }: Write): FieldError[] {
  const { metadata, spec = {} }: SecurityGroup = object;
  const before = (previous as SecurityGroup | undefined)?.spec;
  const changed = !jsonEqual(spec, before);
  const known = new Set(previous?.metadata.finalizers);
  const finalizers = metadata.finalizers?.filter((one) => !known.has(one));
  if (changed) for (const text of mixedPeerWarnings(spec)) context.warn(text);
  return [
    ...(changed ? validateGroupName(metadata.name ?? '') : []),
    ...validatePrefixedKeys({ finalizers }, ['finalizers']),
    ...(changed ? validateSpec(spec, before) : []),
  ];
}

function toPolicy({ metadata, spec = {} }: SecurityGroup, current: CiliumPolicy | undefined): CiliumPolicy {
  const stored = METADATA.stored(metadata, current);
  const others = filterKeys(stored.annotations, (key) => key !== ATTACHMENTS);
  const policyMetadata = {
    ...stored,
    annotations: spec.attachments ? { ...others, [ATTACHMENTS]: JSON.stringify(spec.attachments) } : others,
    ownerReferences: nonEmpty(metadata.ownerReferences),
    finalizers: storedFinalizers(current?.metadata.finalizers, metadata.finalizers),
  };
  const keepsSpec = current && keepsStoredSpec(current, policyMetadata, spec);
  return {
    apiVersion: apiVersionOf(CILIUM_POLICIES),
    kind: CILIUM_POLICIES.kind,
    ...(keepsSpec ? current : { spec: toPolicySpec(metadata.name ?? '', spec), status: current?.['status'] }),
    metadata: policyMetadata,
  };
}

/**
 * A write that changes nothing leaves the policy in the form that it has. So does an edit of metadata if the spec is
 * invalid: a rule may read as having no peers only because a SecurityGroup cannot express them, and writing it so would
 * allow all traffic.
 */
function keepsStoredSpec(current: CiliumPolicy, metadata: ObjectMeta, spec: SecurityGroupSpec): boolean {
  if (!jsonEqual(spec, toGroupSpec(current))) return false;
  if (jsonEqual(metadata, current.metadata)) return true;
  return validateSpec(spec).length > 0 || validateGroupName(metadata.name ?? '').length > 0;
}
