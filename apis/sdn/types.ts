import { resourceType, type KubeObject } from '../meta/types.js';

export const SDN_GROUP = 'sdn.cozystack.io';
export const SDN_VERSION = 'v1alpha1';

/** The type that SecurityGroups are stored as. */
export const CILIUM_POLICIES = resourceType(
  'cilium.io/v2',
  'CiliumNetworkPolicy',
  'ciliumnetworkpolicies',
  'namespaced',
);

/** This prefix and a SecurityGroup's name make the label that Cozystack's controller puts on the group's pods. */
export const MEMBER_LABEL_PREFIX = 'securitygroup.sdn.cozystack.io/';

export const PROTOCOLS = ['TCP', 'UDP', 'SCTP', 'ANY'];

export type AppRef = { apiGroup?: string; kind?: string; name?: string };
export type Port = { port?: string; protocol?: string };
export type PortRule = { ports?: Port[] };
export type FqdnSelector = { matchName?: string; matchPattern?: string };

export type IngressRule = { fromApp?: AppRef[]; fromSG?: string[]; fromCIDR?: string[]; toPorts?: PortRule[] };

export type EgressRule = {
  toApp?: AppRef[];
  toSG?: string[];
  toCIDR?: string[];
  toFQDNs?: FqdnSelector[];
  toPorts?: PortRule[];
};

export type SecurityGroupSpec = { attachments?: AppRef[]; ingress?: IngressRule[]; egress?: EgressRule[] };
export type SecurityGroup = KubeObject & { spec?: SecurityGroupSpec };
