import { withTimeout } from '../../client/concurrency/deadline.js';
import { CompiledObjects, type Sources } from './generic/compiled-objects.js';
import type { WriteClass } from './generic/matching.js';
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

/** Whatever may match one class of writes, in the order in which it runs. */
export interface Candidates {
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
  readonly #index = new Map<string, Candidates>();

  /** What cannot match one of `groups` is not compiled. */
  constructor(sources: Sources, groups: readonly string[]) {
    const webhooksOf = (object: WebhookConfiguration): Webhook[] => compileWebhooks(object, groups);
    this.#mutating = new CompiledObjects(sources, MUTATING_WEBHOOKS, webhooksOf);
    this.#validating = new CompiledObjects(sources, VALIDATING_WEBHOOKS, webhooksOf);
    this.#policies = new CompiledObjects(sources, POLICIES, (object: PolicyObject) => compilePolicy(object, groups));
    this.#bindings = new CompiledObjects(sources, POLICY_BINDINGS, (object: BindingObject) => [compileBinding(object)]);
    this.#all = [this.#mutating, this.#validating, this.#policies, this.#bindings];
  }

  get loaded(): boolean {
    return this.#all.every(({ loaded }) => loaded);
  }

  start(signal: AbortSignal, onParamKinds: (used: ParamKind[]) => void): void {
    const forget = (): void => this.#index.clear();
    for (const objects of [this.#mutating, this.#validating, this.#bindings]) objects.start(signal, forget);
    this.#policies.start(signal, () => {
      forget();
      onParamKinds(this.#policies.list().flatMap(({ paramKind }) => paramKind ?? []));
    });
  }

  /** While a watch is down, a policy could have been added unseen: this waits a little, and then throws a 503. */
  async candidates(write: WriteClass, signal: AbortSignal): Promise<Candidates> {
    if (this.#behind()) await withTimeout(signal, WAIT_MS, (limit) => this.#whenCurrent(limit));
    const key = `${write.operation} ${write.type.plural}.${write.type.version}.${write.type.group}`;
    let candidates = this.#index.get(key);
    if (!candidates) this.#index.set(key, (candidates = this.#select(write)));
    return candidates;
  }

  #behind(): { whenCurrent(signal: AbortSignal): Promise<void> } | undefined {
    return this.#all.find(({ current }) => !current);
  }

  async #whenCurrent(signal: AbortSignal): Promise<void> {
    for (let objects = this.#behind(); objects; objects = this.#behind()) await objects.whenCurrent(signal);
  }

  #select(write: WriteClass): Candidates {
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
