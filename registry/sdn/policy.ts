/** A SecurityGroup's spec as a CiliumNetworkPolicy holds it. Cozystack's controller reads these formats too. */
import { GROUP_LABEL, KIND_LABEL, NAME_LABEL } from '../../apis/apps/release.js';
import { isObject, jsonEqual, nonEmpty } from '../../apis/meta/json.js';
import type { KubeObject, StringMap } from '../../apis/meta/types.js';
import {
  MEMBER_LABEL_PREFIX,
  type AppRef,
  type EgressRule,
  type IngressRule,
  type SecurityGroupSpec,
} from '../../apis/sdn/types.js';
import { readRecord } from '../backing/records.js';
import { canonicalSpec } from './spec.js';

export const ATTACHMENTS = 'sdn.cozystack.io/attachments';

type Selector = { matchLabels?: StringMap };

type PolicySpec = {
  endpointSelector?: Selector;
  ingress?: (Omit<IngressRule, 'fromApp' | 'fromSG'> & { fromEndpoints?: Selector[] })[];
  egress?: (Omit<EgressRule, 'toApp' | 'toSG'> & { toEndpoints?: Selector[] })[];
  enableDefaultDeny?: { ingress?: boolean; egress?: boolean };
};

export type CiliumPolicy = KubeObject & { spec?: PolicySpec };

/**
 * Cilium's agent marks a policy without any rule as invalid. An empty rule allows nothing, and with default deny turned
 * off it denies nothing either.
 */
const NO_RULES: PolicySpec = { ingress: [{}], enableDefaultDeny: { ingress: false, egress: false } };

/** `spec` is canonical. */
export function toPolicySpec(name: string, { ingress = [], egress }: SecurityGroupSpec): PolicySpec {
  const endpointSelector = membersOf(name);
  if (!ingress.length && !egress) return { endpointSelector, ...NO_RULES };
  return {
    endpointSelector,
    ingress: ingress.map(({ fromApp, fromSG, ...rest }) => ({ fromEndpoints: selectorsFor(fromApp, fromSG), ...rest })),
    egress: egress?.map(({ toApp, toSG, ...rest }) => ({ toEndpoints: selectorsFor(toApp, toSG), ...rest })),
  };
}

/** What a SecurityGroup cannot express is skipped. */
export function toGroupSpec(policy: CiliumPolicy): SecurityGroupSpec {
  if (!policy.spec) return {};
  const { ingress, egress } = withoutPlaceholder(policy.spec);
  return canonicalSpec({
    attachments: attachmentsOf(policy),
    ingress: ingress?.map((rule) => ({
      ...rule,
      fromApp: appsIn(rule.fromEndpoints),
      fromSG: groupsIn(rule.fromEndpoints),
    })),
    egress: egress?.map((rule) => ({ ...rule, toApp: appsIn(rule.toEndpoints), toSG: groupsIn(rule.toEndpoints) })),
  });
}

/** A group's own empty rule has no `enableDefaultDeny` beside it, and so puts the members under default deny. */
function withoutPlaceholder(spec: PolicySpec): PolicySpec {
  const isPlaceholder = spec.enableDefaultDeny?.ingress === false && jsonEqual(spec.ingress, NO_RULES.ingress);
  return isPlaceholder ? { ...spec, ingress: undefined } : spec;
}

function attachmentsOf(policy: CiliumPolicy): AppRef[] | undefined {
  const recorded = readRecord(policy, ATTACHMENTS);
  const isAppRef = (value: unknown): value is AppRef =>
    isObject(value) && ['apiGroup', 'kind', 'name'].every((key) => ['string', 'undefined'].includes(typeof value[key]));
  return Array.isArray(recorded) && recorded.every(isAppRef) ? recorded : undefined;
}

function membersOf(group: string): Selector {
  return { matchLabels: { [MEMBER_LABEL_PREFIX + group]: '' } };
}

function selectorsFor(apps: AppRef[] = [], groups: string[] = []): Selector[] | undefined {
  const ofApps = apps.map(({ apiGroup = '', kind = '', name = '' }) => ({
    matchLabels: { [GROUP_LABEL]: apiGroup, [KIND_LABEL]: kind, [NAME_LABEL]: name },
  }));
  return nonEmpty([...ofApps, ...groups.map(membersOf)]);
}

function appsIn(selectors: Selector[] = []): AppRef[] {
  return selectors.flatMap(({ matchLabels = {} }) => {
    const { [GROUP_LABEL]: apiGroup, [KIND_LABEL]: kind, [NAME_LABEL]: name, ...others } = matchLabels;
    const isApp = ![apiGroup, kind, name].includes(undefined) && !Object.keys(others).length;
    return isApp ? { apiGroup, kind, name } : [];
  });
}

function groupsIn(selectors: Selector[] = []): string[] {
  return selectors.flatMap(({ matchLabels = {} }) => {
    const [key, ...others] = Object.keys(matchLabels);
    return key?.startsWith(MEMBER_LABEL_PREFIX) && !others.length ? key.slice(MEMBER_LABEL_PREFIX.length) : [];
  });
}
