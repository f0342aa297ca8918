import { withTimeout } from '../../client/concurrency/deadline.js';
import { CompiledObjects, type Dependencies } from './generic/compiled-objects.js';
import type { ResourceOperation } from './generic/matching.js';
import {
  MUTATING_WEBHOOKS,
  POLICIES,
  POLICY_BINDINGS,
  VALIDATING_WEBHOOKS,
  type BindingObject,
  type ParamKind,
  type PolicyObject,
  type WebhookConfiguration,
} from './generic/types.js';
import { compileBinding, compilePolicy, type Binding, type BoundPolicy, type Policy } from './policy/compile.js';
import { compileWebhooks, type Webhook } from './webhook/compile.js';

/** Those whose rules may match one operation on one resource, in the order in which they run. */
export interface WebhooksAndPolicies {
  mutating: readonly Webhook[];
  policies: readonly BoundPolicy[];
  validating: readonly Webhook[];
}

const WAIT_MS = 3000;

/** The cluster's webhooks and policies, indexed by resource and operation. */
export class Configuration {
  readonly #mutating: CompiledObjects<WebhookConfiguration, Webhook>;
  readonly #validating: CompiledObjects<WebhookConfiguration, Webhook>;
  readonly #policies: CompiledObjects<PolicyObject, Policy>;
  readonly #bindings: CompiledObjects<BindingObject, Binding>;
  readonly #all;
  readonly #index = new Map<string, WebhooksAndPolicies>();

  /** Webhooks and policies that cannot match any of the API `groups` are not compiled. */
  constructor(deps: Dependencies, groups: readonly string[]) {
    const webhooksOf = (object: WebhookConfiguration): Webhook[] => compileWebhooks(object, groups);
    this.#mutating = new CompiledObjects(deps, MUTATING_WEBHOOKS, webhooksOf);
    this.#validating = new CompiledObjects(deps, VALIDATING_WEBHOOKS, webhooksOf);
    this.#policies = new CompiledObjects(deps, POLICIES, (object: PolicyObject) => compilePolicy(object, groups));
    this.#bindings = new CompiledObjects(deps, POLICY_BINDINGS, (object: BindingObject) => [compileBinding(object)]);
    this.#all = [this.#mutating, this.#validating, this.#policies, this.#bindings];
  }

  get loaded(): boolean {
    return this.#all.every(({ informer }) => informer.loaded);
  }

  start(signal: AbortSignal, onParamKinds: (used: ParamKind[]) => void): void {
    const clearIndex = (): void => this.#index.clear();
    for (const objects of [this.#mutating, this.#validating, this.#bindings]) objects.start(signal, clearIndex);
    this.#policies.start(signal, () => {
      clearIndex();
      onParamKinds(this.#policies.list().flatMap(({ paramKind }) => paramKind ?? []));
    });
  }

  /** While one of the watches is down, a new policy could be missed. So this waits a little, and then throws a 503. */
  async forWrite(write: ResourceOperation, signal: AbortSignal): Promise<WebhooksAndPolicies> {
    if (this.#staleSource()) await withTimeout(signal, WAIT_MS, (limit) => this.#whenCurrent(limit));
    const key = `${write.operation} ${write.type.plural}.${write.type.version}.${write.type.group}`;
    let selected = this.#index.get(key);
    if (!selected) this.#index.set(key, (selected = this.#select(write)));
    return selected;
  }

  #staleSource(): { whenCurrent(signal: AbortSignal): Promise<void> } | undefined {
    return this.#all.find(({ informer }) => informer.state !== 'current');
  }

  async #whenCurrent(signal: AbortSignal): Promise<void> {
    for (let objects = this.#staleSource(); objects; objects = this.#staleSource()) await objects.whenCurrent(signal);
  }

  #select(write: ResourceOperation): WebhooksAndPolicies {
    const mayMatch = ({ matcher }: Webhook | Policy): boolean => matcher.mayMatch(write);
    const bindings = this.#bindings.list();
    const policies = this.#policies
      .list()
      .filter(mayMatch)
      .map((policy) => ({ policy, bindings: bindings.filter(({ policyName }) => policyName === policy.name) }));
    return {
      mutating: this.#mutating.list().filter(mayMatch),
      policies: policies.filter((bound) => bound.bindings.length > 0),
      validating: this.#validating.list().filter(mayMatch),
    };
  }
}
