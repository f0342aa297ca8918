import { messageOf, unavailable } from '../../../apis/meta/status.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { Deadline, withTimeout } from '../../../client/concurrency/deadline.js';
import { Listeners } from '../../../client/concurrency/listeners.js';
import { poll } from '../../../client/concurrency/poll.js';
import { explain, hostAnswered } from '../../../client/errors.js';
import type { Reflector } from '../../../client/reflector.js';
import { CompiledObjects } from '../generic/compiled-objects.js';
import type { Dependencies } from '../generic/dependencies.js';
import type { BindingObject, PolicyObject, PolicyTypes } from '../generic/types.js';
import { compileBinding, compilePolicy, type Binding, type Policy } from '../policy/compile.js';
import { discoverMutatingPolicies } from './discovery.js';

interface Watches {
  version: string;
  policies: CompiledObjects<PolicyObject, Policy>;
  bindings: CompiledObjects<BindingObject, Binding>;
  lifetime: Deadline;
}

const DISCOVERY_TIMEOUT_MS = 5000;
const RETRY_MS = 500;
/** Another kube-apiserver may be upgraded, and begin to serve the type, while our watches stay open on an older one. */
const REDISCOVERY_MS = 60_000;
/** A role that is applied anew can deny a watch for a moment. Until then the policies that were last seen still run. */
const DENIAL_GRACE_MS = 30_000;
const WAIT_INTERVAL_MS = 10;

/**
 * The MutatingAdmissionPolicies and their bindings, in whichever version the host serves. There are none while it
 * serves no version, or does not let the server read them.
 */
export class MutatingPolicySource {
  readonly #deps: Dependencies;
  readonly #groups: readonly string[];
  readonly #onChange: () => void;
  readonly #requests: Listeners;
  #watches?: Watches;
  /** Discovery must be read again before a write is admitted. */
  #inDoubt = true;
  /** Counts the calls of `rediscover`, so that one which comes during a read is not lost. */
  #requested = 0;
  #discoveryError?: unknown;
  #loaded = false;
  #denied = false;

  constructor(deps: Dependencies, groups: readonly string[], onChange: () => void) {
    this.#deps = deps;
    this.#groups = groups;
    this.#onChange = onChange;
    this.#requests = new Listeners(deps.telemetry.log);
    void this.#run(deps.signal);
  }

  get loaded(): boolean {
    return (this.#loaded ||= !this.#inDoubt && this.#informers().every((one) => one.loaded || isDenied(one)));
  }

  policies(): Policy[] {
    return this.#denied ? [] : (this.#watches?.policies.list() ?? []);
  }

  bindings(): Binding[] {
    return this.#watches?.bindings.list() ?? [];
  }

  /** For when the host may have restarted, and so may serve other versions. Writes wait for the answer. */
  rediscover(): void {
    this.#inDoubt = true;
    this.#requested++;
    this.#requests.call();
  }

  ensureFresh(): boolean {
    const stale = this.#informers().filter((informer) => !informer.ensureFresh());
    const denial = stale.find((one) => isDenied(one) && (!one.loaded || one.msInError > DENIAL_GRACE_MS))?.lastError;
    if (this.#denied !== (denial !== undefined)) {
      this.#denied = denial !== undefined;
      this.#onChange();
      const message = 'the server may not read MutatingAdmissionPolicies, so it admits writes without them';
      if (denial) this.#deps.telemetry.log.warn({ cause: explain(denial) }, message);
    }
    return !this.#inDoubt && stale.every(isDenied);
  }

  /** Waits until `ensureFresh` holds. Throws a 503 if the signal aborts first. */
  async whenCurrent(signal: AbortSignal): Promise<void> {
    if (await poll(() => this.ensureFresh(), { intervalMs: WAIT_INTERVAL_MS, signal })) return;
    const cause = this.#discoveryError ?? this.#informers().find(({ lastError }) => lastError)?.lastError;
    const why = cause ? `: ${explain(cause)}` : '';
    throw unavailable(`no write can be admitted, since the MutatingAdmissionPolicies may have changed unseen${why}`, {
      cause,
    });
  }

  #informers(): Reflector<KubeObject>[] {
    return this.#watches ? [this.#watches.policies.informer, this.#watches.bindings.informer] : [];
  }

  async #run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const requested = this.#requested;
      const answered = await this.#discover(signal);
      if (answered && requested === this.#requested) this.#inDoubt = false;
      // While a watch finds no such type, discovery is read until it agrees.
      const settled = answered && !this.#informers().some(({ state }) => state === 'absent');
      await this.#requests.until(() => requested !== this.#requested, signal, settled ? REDISCOVERY_MS : RETRY_MS);
    }
  }

  async #discover(signal: AbortSignal): Promise<boolean> {
    // Watches that work prove that their version is served, whatever another kube-apiserver may say.
    if (this.#watches && this.#informers().every(({ state }) => state === 'current')) return true;
    const { host, telemetry } = this.#deps;
    try {
      this.#watch(await withTimeout(signal, DISCOVERY_TIMEOUT_MS, (limit) => discoverMutatingPolicies(host, limit)));
      this.#discoveryError = undefined;
      return true;
    } catch (error) {
      if (!signal.aborted && messageOf(error) !== messageOf(this.#discoveryError)) {
        telemetry.log.warn(
          { cause: explain(error) },
          'cannot tell whether the cluster serves MutatingAdmissionPolicies, and will try again',
        );
      }
      this.#discoveryError = error;
      return false;
    }
  }

  #watch(types: PolicyTypes | undefined): void {
    // A host that is starting denies everybody, so a denial from before a restart proves nothing.
    const askAgain = this.#inDoubt && this.#informers().some((one) => isDenied(one) && !one.loaded);
    if (types?.policies.version === this.#watches?.version && !askAgain) return;
    this.#watches?.lifetime.abort();
    this.#watches?.lifetime.release();
    this.#watches = types && this.#startWatches(types);
    for (const informer of this.#informers()) informer.onState((state) => state === 'absent' && this.rediscover());
    this.#onChange();
  }

  #startWatches({ policies, bindings }: PolicyTypes): Watches {
    const lifetime = new Deadline(this.#deps.signal);
    const deps = { ...this.#deps, signal: lifetime.signal };
    const policyOf = (object: PolicyObject): Policy[] => compilePolicy(object, this.#groups);
    return {
      version: policies.version,
      policies: new CompiledObjects(deps, policies, policyOf, this.#onChange, { optional: true }),
      bindings: new CompiledObjects(deps, bindings, compileBinding, this.#onChange, { optional: true }),
      lifetime,
    };
  }
}

function isDenied({ lastError }: Reflector<KubeObject>): boolean {
  return hostAnswered(lastError, 403);
}
