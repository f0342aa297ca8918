import type { HostClient } from '../../../client/client.js';
import { discoverTypes, discoverVersions } from '../../../client/discovery.js';
import { POLICIES, type PolicyTypes } from '../generic/types.js';

/** The types in the version that the host prefers, or `undefined` if it serves none. Their versions have the same fields. */
export async function discoverMutatingPolicies(
  host: HostClient,
  signal: AbortSignal,
): Promise<PolicyTypes | undefined> {
  const { group } = POLICIES;
  for (const version of await discoverVersions(host, group, signal)) {
    const types = await discoverTypes(host, `${group}/${version}`, signal);
    const [policies, bindings] = ['', 'Binding'].map((suffix) =>
      types.find(({ kind }) => kind === `MutatingAdmissionPolicy${suffix}`),
    );
    if (policies && bindings) return { policies, bindings };
  }
  return undefined;
}
