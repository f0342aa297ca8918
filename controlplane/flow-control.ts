import { apiVersionOf } from '../apis/meta/types.js';
import { FLOW_SCHEMAS, PRIORITY_LEVELS } from '../diagnostics/flow-control-types.js';
import type { ManifestObject } from './manifests.js';

/**
 * The lowest number wins. The first built-in schema that can match a ServiceAccount's calls to the types that we use
 * is `kube-system-service-accounts`, at 900. Then come `service-accounts`, `global-default` and `catch-all`.
 */
const MATCHING_PRECEDENCE = 600;

/** As many as kube-controller-manager's level has. With kube-apiserver's default limits, that is 85 seats. */
const SHARES = 40;

/**
 * A priority level for the server's account alone, and the FlowSchema that sends all its calls there. Both are named
 * after the account. kube-apiserver holds a seat of the caller's level while it proxies a request to us, so in a shared
 * level a burst of requests takes the seats that our calls need to answer them.
 */
export function flowControlObjects({ namespace, name }: { namespace: string; name: string }): ManifestObject[] {
  const limited = {
    nominalConcurrencyShares: SHARES,
    // Seats that are lent come back only at kube-apiserver's next adjustment, up to 10 s into a burst.
    lendablePercent: 0,
    // A flow can queue in each queue of its hand, so one namespace has room for all that a replica has in flight.
    limitResponse: { type: 'Queue', queuing: { queues: 128, handSize: 6, queueLengthLimit: 100 } },
  };
  const everything = {
    subjects: [{ kind: 'ServiceAccount', serviceAccount: { namespace, name } }],
    resourceRules: [{ verbs: ['*'], apiGroups: ['*'], resources: ['*'], namespaces: ['*'], clusterScope: true }],
    nonResourceRules: [{ verbs: ['*'], nonResourceURLs: ['*'] }],
  };
  return [
    {
      apiVersion: apiVersionOf(PRIORITY_LEVELS),
      kind: PRIORITY_LEVELS.kind,
      metadata: { name },
      spec: { type: 'Limited', limited },
    },
    {
      apiVersion: apiVersionOf(FLOW_SCHEMAS),
      kind: FLOW_SCHEMAS.kind,
      metadata: { name },
      spec: {
        priorityLevelConfiguration: { name },
        matchingPrecedence: MATCHING_PRECEDENCE,
        // All our calls come from one user, so only the namespace tells one tenant's from another's.
        distinguisherMethod: { type: 'ByNamespace' },
        rules: [everything],
      },
    },
  ];
}
