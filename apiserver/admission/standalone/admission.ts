import pino from 'pino';
import { Registry } from 'prom-client';
import { matchesLabels } from '../../../apis/meta/label-selector.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import type { Admission, AdmissionRequest, Decode } from '../../../registry/generic/admission.js';
import { Attributes } from '../generic/attributes.js';
import { ConfigurationError, type Matcher } from '../generic/matching.js';
import { admissionMetrics } from '../generic/metrics.js';
import { mutatingPolicies } from '../mutating-policy/dispatcher.js';
import { forPolicies } from '../namespaces.js';
import type { Binding, BoundPolicy, Policy } from '../policy/compile.js';
import { runValidatingPolicies } from '../policy/dispatcher.js';
import type { PolicyDependencies } from '../policy/invocations.js';
import { selectParams, unknownParamKind, type ParamSources } from '../policy/param-selection.js';
import { NotAtHand, orNotAtHand, type ClusterObjects } from './cluster-objects.js';

/** Kubernetes gives every namespace this label, so it is known even of one that is not at hand. */
const NAME_LABEL = 'kubernetes.io/metadata.name';

export interface StandalonePolicies {
  mutating: readonly BoundPolicy[];
  validating: readonly BoundPolicy[];
}

export interface PolicyObserver {
  /** The policy is about to judge a write. */
  runs(policy: Policy): void;
  /** The policy may apply to a write, but is left out. */
  skipped(policy: Policy, why: string): void;
}

/**
 * The server's admission policies, run outside the server. A policy is never run on a guess: one that needs what is not
 * at hand is left out, and the observer is told.
 */
export class StandaloneAdmission implements Admission {
  readonly #policies: StandalonePolicies;
  readonly #objects: ClusterObjects;
  readonly #observer: PolicyObserver;
  readonly #deps: PolicyDependencies;

  constructor(policies: StandalonePolicies, objects: ClusterObjects, observer: PolicyObserver) {
    const telemetry = { log: pino({ enabled: false }), metrics: new Registry() };
    this.#policies = policies;
    this.#objects = objects;
    this.#observer = observer;
    this.#deps = { telemetry, metrics: admissionMetrics(telemetry.metrics), params: paramSources(objects) };
  }

  async mutate(request: AdmissionRequest, decode: Decode): Promise<KubeObject | undefined> {
    const attributes = this.#attributes(request);
    const plugin = mutatingPolicies(this.#deps, await this.#runnable('mutating', attributes), attributes, decode);
    for (const round of [0, 1]) await plugin(round);
    return attributes.request.object;
  }

  async validate(request: AdmissionRequest): Promise<void> {
    const attributes = this.#attributes(request);
    const policies = await this.#runnable('validating', attributes);
    if (policies.length) await runValidatingPolicies(this.#deps, policies, attributes.withPolicyViews());
  }

  #attributes(request: AdmissionRequest): Attributes {
    return new Attributes(request, {
      authorizer: { authorize: () => Promise.reject(new Error('there is no authorizer outside the server')) },
      namespace: async (name) => {
        const namespace = await orNotAtHand(this.#namespace(name));
        const known: KubeObject = namespace instanceof NotAtHand ? { metadata: { name } } : forPolicies(namespace);
        return { ...known, metadata: { ...known.metadata, labels: { ...known.metadata.labels, [NAME_LABEL]: name } } };
      },
    });
  }

  /** One that does not exist may be created by the same change, so it is unknown as well. */
  async #namespace(name: string): Promise<KubeObject> {
    const namespace = await (await this.#objects.ofKind({ apiVersion: 'v1', kind: 'Namespace' }))?.get('', name);
    if (!namespace) throw new NotAtHand(`the Namespace ${name} does not exist yet`);
    return namespace;
  }

  async #runnable(phase: keyof StandalonePolicies, attributes: Attributes): Promise<BoundPolicy[]> {
    const runnable: BoundPolicy[] = [];
    for (const { policy, bindings } of this.#policies[phase]) {
      if (!policy.matcher.mayMatch(attributes.request)) continue;
      const kept: Binding[] = [];
      for (const binding of bindings.filter(({ matcher }) => matcher.mayMatch(attributes.request))) {
        const outcome = await orNotAtHand(this.#requireInputs(policy, binding, attributes));
        if (outcome instanceof NotAtHand) this.#observer.skipped(policy, outcome.message);
        else kept.push(binding);
      }
      if (kept.length) runnable.push({ policy, bindings: kept });
    }
    return runnable;
  }

  /** Throws `NotAtHand` if the policy may apply through this binding, and needs something that is not. */
  async #requireInputs(policy: Policy, binding: Binding, attributes: Attributes): Promise<void> {
    const { context } = attributes.request;
    try {
      // One that needs no labels of the namespace may rule the write out, so it is asked first.
      const matchers = [policy.matcher, binding.matcher].sort(
        (a, b) => Number(needsLabels(a)) - Number(needsLabels(b)),
      );
      for (const matcher of matchers) {
        if (needsLabels(matcher)) await this.#namespace(context.namespace);
        if (!(await matcher.matches(attributes))) return;
      }
      if (policy.usesAuthorizer) throw new NotAtHand('it asks the authorizer what the caller may do');
      if (policy.usesNamespace) await this.#namespace(context.namespace);
      if (policy.paramKind)
        await selectParams(await this.#deps.params.source(policy.paramKind, context.signal), binding, context);
      this.#observer.runs(policy);
    } catch (error) {
      // That is a verdict too, and the policy's own run gives it.
      if (!(error instanceof ConfigurationError)) throw error;
    }
  }
}

function needsLabels({ namespaceLabels }: Matcher): boolean {
  return namespaceLabels.some((label) => label !== NAME_LABEL);
}

function paramSources(objects: ClusterObjects): ParamSources {
  return {
    async source(kind) {
      const params = await objects.ofKind(kind);
      if (!params) throw unknownParamKind(kind);
      return {
        namespaced: params.namespaced,
        named: (namespace, name) => params.get(namespace, name),
        selected: async (namespace, selector) =>
          (await params.list(namespace)).filter(({ metadata }) => matchesLabels(selector, metadata.labels)),
      };
    },
  };
}
