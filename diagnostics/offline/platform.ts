import type { ApplicationDefinition } from '../../apis/cozystack/types.js';
import type { UserInfo } from '../../apis/meta/types.js';
import type { StandalonePolicies } from '../../apiserver/admission/standalone/admission.js';
import type { ClusterObjects, NotAtHand } from '../../apiserver/admission/standalone/cluster-objects.js';
import type { PlatformValues } from '../../registry/apps/platform-defaults/values.js';

/** What the server would read from its cluster. Only the definitions are needed by every command. */
export interface Platform {
  /** Each has a name, but may be wrong in any other way. */
  definitions: ApplicationDefinition[];
  /** The namespaces and the parameters that policies use. */
  objects: ClusterObjects;
  /** The namespace of a manifest that names none, if the platform has a say in that. */
  namespace?: string;
  values(): Promise<PlatformValues | NotAtHand>;
  /** Tells `note` of those that it cannot give. */
  policies(note: (text: string) => void): Promise<StandalonePolicies>;
  /** Who would send the manifests, if that is known. */
  user(): Promise<UserInfo | undefined>;
}
