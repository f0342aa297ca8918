import type { UserInfo } from '../apis/meta.js';
import type { FieldRequirement, LabelRequirement } from '../apis/options.js';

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

export type Attributes = ResourceAttributes | { verb: string; path: string };

export interface Decision {
  allowed: boolean;
  reason: string;
}

export interface Authorizer {
  /** Throws if the host could not be asked. */
  authorize(user: UserInfo, attributes: Attributes, signal: AbortSignal): Promise<Decision>;
}
