import type { FieldRequirement, LabelRequirement } from './options.js';

export interface ResourceAttributes {
  verb: string;
  group: string;
  version?: string;
  resource: string;
  subresource?: string;
  namespace?: string;
  name?: string;
  labelSelector?: readonly LabelRequirement[];
  fieldSelector?: readonly FieldRequirement[];
}

export type AccessAttributes = ResourceAttributes | { verb: string; path: string };

export interface Decision {
  allowed: boolean;
  reason: string;
}
