import { resourceType, type ObjectMeta } from '../apis/meta/types.js';

const API_VERSION = 'flowcontrol.apiserver.k8s.io/v1';

export const FLOW_SCHEMAS = resourceType(API_VERSION, 'FlowSchema', 'flowschemas', 'cluster');
export const PRIORITY_LEVELS = resourceType(
  API_VERSION,
  'PriorityLevelConfiguration',
  'prioritylevelconfigurations',
  'cluster',
);

/** One of the three is set. A name may be `*`. */
export type FlowSubject = {
  user?: { name: string };
  group?: { name: string };
  serviceAccount?: { namespace: string; name: string };
};

export type FlowSchema = {
  metadata: ObjectMeta;
  spec: { priorityLevelConfiguration: { name: string }; rules?: { subjects: FlowSubject[] }[] };
};

export type PriorityLevel = { metadata: ObjectMeta; spec: { type: 'Limited' | 'Exempt' } };
