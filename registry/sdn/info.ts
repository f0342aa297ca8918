import { text, type Schema } from '../../apis/meta/schema.js';
import type { ResourceInfo } from '../../apis/meta/types.js';
import { SDN_GROUP, SDN_VERSION } from '../../apis/sdn/types.js';
import { WRITE_VERBS } from '../backing/marked-resource.js';
import { AGE_COLUMN, NAME_COLUMN } from '../generic/columns.js';

const STRING: Schema = { type: 'string' };
const record = (properties: Record<string, Schema>): Schema => ({ type: 'object', properties });

function list(description: string, items: Schema): Schema {
  return { type: 'array', description, items, 'x-kubernetes-list-type': 'atomic' };
}

const APP_REF: Schema = {
  ...record({
    apiGroup: text("The application's API group. apps.cozystack.io if it is left out."),
    kind: text("The application's kind."),
    name: text("The application's name, in this namespace."),
  }),
  required: ['kind', 'name'],
};

const PORT = record({
  port: text('A number from 1 to 65535, as a string, or the name of a port. Ranges are not supported.'),
  protocol: text('TCP, UDP, SCTP or ANY.'),
});

const TO_PORTS = list('Limits the rule to these ports.', record({ ports: list('The ports.', PORT) }));

const INGRESS_RULE = record({
  fromApp: list('Applications that may connect.', APP_REF),
  fromSG: list('SecurityGroups whose members may connect.', STRING),
  fromCIDR: list('Addresses or prefixes that may connect.', STRING),
  toPorts: TO_PORTS,
});

const EGRESS_RULE = record({
  toApp: list('Applications that may be reached.', APP_REF),
  toSG: list('SecurityGroups whose members may be reached.', STRING),
  toCIDR: list('Addresses or prefixes that may be reached.', STRING),
  toFQDNs: list(
    'DNS names that may be reached.',
    record({ matchName: text('One name.'), matchPattern: text('A name with * as a wildcard.') }),
  ),
  toPorts: TO_PORTS,
});

export const SECURITY_GROUP_INFO: ResourceInfo = {
  group: SDN_GROUP,
  version: SDN_VERSION,
  kind: 'SecurityGroup',
  plural: 'securitygroups',
  singular: 'securitygroup',
  namespaced: true,
  verbs: WRITE_VERBS,
  columns: [NAME_COLUMN, AGE_COLUMN],
  schema: {
    type: 'object',
    description: 'SecurityGroup allows network traffic to and from the applications that it is attached to.',
    properties: {
      spec: {
        description: 'The members, and what they may do.',
        ...record({
          attachments: list('The applications whose pods are members.', APP_REF),
          ingress: list('Traffic that may reach the members.', INGRESS_RULE),
          egress: list('Traffic that the members may send.', EGRESS_RULE),
        }),
      },
    },
  },
};
