import type { FieldError } from '../../apis/meta/field-errors.js';
import { jsonEqual, nonEmpty } from '../../apis/meta/json.js';
import { invalid } from '../../apis/meta/status.js';
import { apiVersionOf } from '../../apis/meta/types.js';
import { CILIUM_POLICIES, type SecurityGroup } from '../../apis/sdn/types.js';
import { filterKeys, MarkedMetadata } from '../backing/marked-metadata.js';
import { markedView, type MarkedResource } from '../backing/marked-resource.js';
import { CALLER_PREFIX, validatePrefixedKeys } from '../backing/prefixed-keys.js';
import { LAST_APPLIED } from '../generic/fieldmanager/last-applied.js';
import type { Edit, Write } from '../generic/store/strategy.js';
import { acceptedFinalizers, shownFinalizers, storedFinalizers } from './finalizers.js';
import { SECURITY_GROUP_INFO as INFO } from './info.js';
import { ATTACHMENTS, specOf, toPolicySpec, type Policy } from './policy.js';
import { canonicalSpec } from './spec.js';
import { mixedPeerWarnings, validateGroupName, validateSize, validateSpec } from './validate.js';

const METADATA = new MarkedMetadata('sdn.cozystack.io/securitygroup', (key) => key === ATTACHMENTS);

export const SECURITY_GROUPS: MarkedResource<Policy> = {
  backingType: CILIUM_POLICIES,
  marker: METADATA.marker,
  optional: true,
  strategy: {
    ...markedView(METADATA),
    info: INFO,
    owns: (policy) => METADATA.marks(policy),
    fromBacking: toSecurityGroup,

    keptIfLeftOut: ['finalizers', 'ownerReferences'],
    toApplied,
    toStored,
    // The name is judged with the spec, so that one answer names every problem.
    validateName: () => [],
    validate,
    toBacking: toPolicy,
    lastAppliedKey: LAST_APPLIED,
    reword: (text) => text.replaceAll(CALLER_PREFIX, ''),
    deleteAnswersObject: true,
  },
};

function toSecurityGroup(policy: Policy): SecurityGroup {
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
    spec: specOf(policy),
  };
}

/** Two managers that spell one rule differently do not conflict. An empty list is still a claim on its field. */
function toApplied(config: SecurityGroup): SecurityGroup {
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

/** Rules that a write leaves alone are not judged again, or an old group could never lose a finalizer. */
function validate({ context, object, previous }: Write): FieldError[] {
  const { metadata, spec = {} }: SecurityGroup = object;
  const changed = !jsonEqual(spec, previous?.['spec']);
  const known = new Set(previous?.metadata.finalizers);
  const finalizers = metadata.finalizers?.filter((one) => !known.has(one));
  if (changed) for (const text of mixedPeerWarnings(spec)) context.warn(text);
  return [
    ...(changed ? validateGroupName(metadata.name ?? '') : []),
    ...validatePrefixedKeys({ finalizers }, ['finalizers']),
    ...(changed ? validateSpec(spec) : []),
  ];
}

function toPolicy({ metadata, spec = {} }: SecurityGroup, current: Policy | undefined): Policy {
  const stored = METADATA.stored(metadata, current);
  const others = filterKeys(stored.annotations, (key) => key !== ATTACHMENTS);
  // Rules that did not pass are never written. One may read as peerless only because its peers cannot be shown.
  const unjudged = current && (validateSpec(spec).length > 0 || validateGroupName(metadata.name ?? '').length > 0);
  return {
    apiVersion: apiVersionOf(CILIUM_POLICIES),
    kind: CILIUM_POLICIES.kind,
    ...(unjudged ? current : { spec: toPolicySpec(metadata.name ?? '', spec), status: current?.['status'] }),
    metadata: {
      ...stored,
      annotations: spec.attachments ? { ...others, [ATTACHMENTS]: JSON.stringify(spec.attachments) } : others,
      ownerReferences: nonEmpty(metadata.ownerReferences),
      finalizers: storedFinalizers(current?.metadata.finalizers, metadata.finalizers),
    },
  };
}
