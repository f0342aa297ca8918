import type { FieldRequirement, LabelRequirement } from '../../apis/meta/options.js';
import type { UserInfo } from '../../apis/meta/types.js';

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
