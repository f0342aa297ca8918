import { APPS_GROUP } from '../../apis/apps/release.js';
import { nonEmpty } from '../../apis/meta/json.js';
import { PROTOCOLS, type AppRef, type PortRule, type SecurityGroupSpec } from '../../apis/sdn/types.js';

/** A spec as it is read back: with known fields only, nothing empty, and one spelling for each value. */
export function canonicalSpec({ attachments, ingress, egress }: SecurityGroupSpec = {}): SecurityGroupSpec {
  return {
    attachments: canonicalApps(attachments),
    ingress: nonEmpty(ingress)?.map((rule) => ({
      fromApp: canonicalApps(rule.fromApp),
      fromSG: nonEmpty(rule.fromSG),
      fromCIDR: nonEmpty(rule.fromCIDR),
      toPorts: canonicalPorts(rule.toPorts),
    })),
    egress: nonEmpty(egress)?.map((rule) => ({
      toApp: canonicalApps(rule.toApp),
      toSG: nonEmpty(rule.toSG),
      toCIDR: nonEmpty(rule.toCIDR),
      toFQDNs: nonEmpty(rule.toFQDNs)?.map(({ matchName, matchPattern }) => ({
        matchName: matchName || undefined,
        matchPattern: matchPattern || undefined,
      })),
      toPorts: canonicalPorts(rule.toPorts),
    })),
  };
}

function canonicalApps(apps: AppRef[] | undefined): AppRef[] | undefined {
  return nonEmpty(apps)?.map(({ apiGroup, kind = '', name = '' }) => ({
    apiGroup: apiGroup || APPS_GROUP,
    kind,
    name,
  }));
}

/** A protocol that is not known keeps its spelling, for the error that names it. */
function canonicalPorts(rules: PortRule[] | undefined): PortRule[] | undefined {
  return nonEmpty(rules)?.map(({ ports }) => ({
    ports: nonEmpty(ports)?.map(({ port, protocol }) => ({
      port: port || undefined,
      protocol: PROTOCOLS.find((known) => known === protocol?.toUpperCase()) ?? (protocol || undefined),
    })),
  }));
}
