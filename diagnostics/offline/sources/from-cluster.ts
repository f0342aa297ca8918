import { DEFINITIONS, type ApplicationDefinition } from '../../../apis/cozystack/types.js';
import { POLICIES, POLICY_BINDINGS, type PolicyTypes } from '../../../apiserver/admission/generic/types.js';
import { discoverMutatingPolicies } from '../../../apiserver/admission/mutating-policy/discovery.js';
import type { BoundPolicy } from '../../../apiserver/admission/policy/compile.js';
import { NotAtHand, orNotAtHand } from '../../../apiserver/admission/standalone/cluster-objects.js';
import type { Credentials } from '../../../client/credentials.js';
import { HostError } from '../../../client/errors.js';
import { readPlatformValues } from '../../../registry/apps/platform-defaults/values.js';
import {
  hostMessageOf,
  listAll,
  readTimeout,
  reviewSelf,
  VALUES_SUBJECT,
  verifiedClient,
} from '../../cluster-reads.js';
import { ifAllowed, liveObjects } from './live-objects.js';
import type { Platform } from '../platform.js';
import { bindPolicies } from './policies.js';

/** As much of a cluster as the user may read. Nothing can be judged without the definitions, so those must be among it. */
export async function platformOfCluster(credentials: Credentials): Promise<Platform> {
  const host = await verifiedClient(credentials);
  const definitions = await listAll<ApplicationDefinition>(host, DEFINITIONS).catch((cause: Error) => {
    const why = cause instanceof HostError && cause.isMissingType ? 'it has no such type' : hostMessageOf(cause);
    throw new Error(`cannot list the ApplicationDefinitions of ${credentials.server.origin}: ${why}`, { cause });
  });

  async function read(types: PolicyTypes | undefined, note: (text: string) => void): Promise<BoundPolicy[]> {
    if (!types) return [];
    const lists = [types.policies, types.bindings].map((type) => ifAllowed(`list ${type.plural}`, listAll(host, type)));
    const found = await orNotAtHand(Promise.all(lists));
    if (!(found instanceof NotAtHand)) return bindPolicies(found[0]!, found[1]!);
    note(`any ${types.policies.kind}, since ${found.message}`);
    return [];
  }

  return {
    definitions,
    objects: liveObjects(host),
    namespace: credentials.namespace,
    values: () => orNotAtHand(ifAllowed(`get the ${VALUES_SUBJECT}`, readPlatformValues(host, readTimeout()))),
    policies: async (note) => ({
      mutating: await read(await discoverMutatingPolicies(host, readTimeout()), note),
      validating: await read({ policies: POLICIES, bindings: POLICY_BINDINGS }, note),
    }),
    user: () => reviewSelf(host),
  };
}
