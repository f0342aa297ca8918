import { withTimeout } from '../../client/concurrency/deadline.js';
import { CompiledObjects } from './generic/compiled-objects.js';
import type { Dependencies } from './generic/dependencies.js';
import type { ResourceOperation } from './generic/matching.js';
import {
  MUTATING_WEBHOOKS,
  POLICIES,
  POLICY_BINDINGS,
  VALIDATING_WEBHOOKS,
  type ParamKind,
  type PolicyObject,
  type WebhookConfiguration,
} from './generic/types.js';
import { MutatingPolicySource } from './mutating-policy/source.js';
import { compileBinding, compilePolicy, withBindings, type BoundPolicy, type Policy } from './policy/compile.js';
import { compileWebhooks, type Webhook } from './webhook/compile.js';

/** The webhooks and policies whose rules may match one operation on one resource, in the order in which they run. */
export interface WebhooksAndPolicies {
  mutatingPolicies: readonly BoundPolicy[];
  mutating: readonly Webhook[];
  policies: readonly BoundPolicy[];
  validating: readonly Webhook[];
}

export interface Configuration {
  loaded(): boolean;
  /** While one of the watches is down, a new policy could be missed. So this waits a little, and then throws a 503. */
  forWrite(write: ResourceOperation, signal: AbortSignal): Promise<WebhooksAndPolicies>;
}

const WAIT_MS = 3000;

/** Watches the webhooks and policies that can match the API `groups`, and indexes them by resource and operation. */
export function watchConfiguration(
  deps: Dependencies,
  groups: readonly string[],
  onParamKinds: (used: ParamKind[]) => void,
): Configuration {
  const index = new Map<string, WebhooksAndPolicies>();
  const clearIndex = (): void => index.clear();
  const webhooksOf = (object: WebhookConfiguration): Webhook[] => compileWebhooks(object, groups);
  const policyOf = (object: PolicyObject): Policy[] => compilePolicy(object, groups);
  const mutating = new CompiledObjects(deps, MUTATING_WEBHOOKS, webhooksOf, clearIndex);
  const validating = new CompiledObjects(deps, VALIDATING_WEBHOOKS, webhooksOf, clearIndex);
  const bindings = new CompiledObjects(deps, POLICY_BINDINGS, compileBinding, clearIndex);
  const policies = new CompiledObjects(deps, POLICIES, policyOf, policiesChanged);
  const mutatingPolicies = new MutatingPolicySource(deps, groups, policiesChanged);
  // A host begins or ceases to serve a built-in type only when it restarts, which breaks every watch.
  policies.informer.onState((state) => state === 'current' && mutatingPolicies.rediscover());
  const watched = [mutating, validating, policies, bindings];
  const all = [...watched, mutatingPolicies];
  // All are asked, so that quiet watches are renewed side by side.
  const firstStale = (): (typeof all)[number] | undefined => all.filter((source) => !source.ensureFresh())[0];

  function policiesChanged(): void {
    clearIndex();
    onParamKinds([...policies.list(), ...mutatingPolicies.policies()].flatMap(({ paramKind }) => paramKind ?? []));
  }

  async function whenCurrent(signal: AbortSignal): Promise<void> {
    for (let stale = firstStale(); stale; stale = firstStale()) await stale.whenCurrent(signal);
  }

  function select(write: ResourceOperation): WebhooksAndPolicies {
    const mayMatch = ({ matcher }: Webhook | Policy): boolean => matcher.mayMatch(write);
    return {
      mutatingPolicies: withBindings(mutatingPolicies.policies().filter(mayMatch), mutatingPolicies.bindings()),
      mutating: mutating.list().filter(mayMatch),
      policies: withBindings(policies.list().filter(mayMatch), bindings.list()),
      validating: validating.list().filter(mayMatch),
    };
  }

  return {
    loaded: () => watched.every(({ informer }) => informer.loaded) && mutatingPolicies.loaded,
    async forWrite(write, signal) {
      if (firstStale()) await withTimeout(signal, WAIT_MS, whenCurrent);
      const key = `${write.operation} ${write.type.plural}.${write.type.version}.${write.type.group}/${write.subresource}`;
      let selected = index.get(key);
      if (!selected) index.set(key, (selected = select(write)));
      return selected;
    },
  };
}
