import { setTimeout as sleep } from 'node:timers/promises';
import { CONFIG_MAPS } from '../../apis/meta/builtin-types.js';
import { messageOf, unavailable } from '../../apis/meta/status.js';
import type { KubeObject, StringMap } from '../../apis/meta/types.js';
import type { HostClient } from '../../client/client.js';
import { poll } from '../../client/concurrency/poll.js';
import { explain, HostError, HostFailure } from '../../client/errors.js';
import { Informer } from '../../client/informer.js';
import { HostResource } from '../../client/resource.js';
import type { Telemetry } from '../../client/telemetry.js';
import type { ReadinessCheck } from '../../registry/generic/resource.js';
import { STARTUP_WAIT_MS } from '../serving/listener.js';
import { readTexts, reloadOnChange } from '../serving/reloaded-files.js';
import { parseCaBundle } from './peer-certificate.js';
import { FRONT_PROXY_DEFAULTS, headerNames, trustFromConfigMap, type Trust } from './trust.js';

const NAMESPACE = 'kube-system';
const NAME = 'extension-apiserver-authentication';
/** A kube-apiserver that has just started denies everybody for a moment, so one denial proves nothing. */
const FATAL_DENIAL_SECONDS = 5;
const HEADER_LISTS = [
  'requestheaderUsernameHeaders',
  'requestheaderUidHeaders',
  'requestheaderGroupHeaders',
  'requestheaderExtraHeadersPrefix',
] as const;

type ConfigMap = KubeObject & { data?: StringMap };

export interface TrustOptions extends Omit<Trust, 'clientCa' | 'requestheaderClientCa'> {
  clientCaFile?: string;
  requestheaderClientCaFile?: string;
  authenticationSkipLookup: boolean;
  authenticationTolerateLookupFailure: boolean;
}

/** Keeps the `Trust` up to date from the cluster's ConfigMap. The flags and their CA files override that. */
export class TrustStore {
  readonly readiness: ReadinessCheck = { name: 'authentication', ready: () => this.#ready };
  /** Resolves only if the cluster will not let us read the ConfigMap at start, which is fatal. */
  readonly denied: Promise<Error>;
  readonly #telemetry: Telemetry;
  readonly #signal: AbortSignal;
  readonly #fromFlags: Trust;
  #fromCluster: Trust = {};
  #informer?: Informer<ConfigMap>;
  #ready = true;
  #onDenied: (error: Error) => void = () => {};

  private constructor(options: TrustOptions, telemetry: Telemetry, signal: AbortSignal) {
    this.#telemetry = telemetry;
    this.#signal = signal;
    this.denied = new Promise((resolve) => (this.#onDenied = resolve));
    this.#fromFlags = options.requestheaderClientCaFile ? { ...FRONT_PROXY_DEFAULTS } : {};
    const names = options.requestheaderAllowedNames;
    if (names) this.#fromFlags.requestheaderAllowedNames = names;
    for (const key of HEADER_LISTS) if (options[key]) this.#fromFlags[key] = headerNames(options[key]);
  }

  static async start(
    options: TrustOptions,
    host: HostClient,
    telemetry: Telemetry,
    signal: AbortSignal,
  ): Promise<TrustStore> {
    const store = new TrustStore(options, telemetry, signal);
    const { clientCaFile, requestheaderClientCaFile } = options;
    if (clientCaFile) await store.#followFile('clientCa', clientCaFile);
    if (requestheaderClientCaFile) await store.#followFile('requestheaderClientCa', requestheaderClientCaFile);
    if (!options.authenticationSkipLookup && !(clientCaFile && requestheaderClientCaFile)) {
      store.#followConfigMap(host, options.authenticationTolerateLookupFailure);
    }
    return store;
  }

  /** Waits a few seconds for the first load, then throws a 503: a 401 would blame the caller. */
  async current(): Promise<Trust> {
    if (await poll(() => this.#ready, { intervalMs: 20, timeoutMs: STARTUP_WAIT_MS })) {
      return { ...this.#fromCluster, ...this.#fromFlags };
    }
    const error = this.#informer?.lastError;
    const why = error instanceof HostFailure ? explain(error) : 'it is still loading';
    throw unavailable(`cannot verify certificates without the ConfigMap ${NAMESPACE}/${NAME}: ${why}`);
  }

  async #followFile(key: 'clientCa' | 'requestheaderClientCa', file: string): Promise<void> {
    const apply = ([pem = '']: string[]): void => {
      this.#fromFlags[key] = parseCaBundle(pem);
    };
    try {
      const texts = await readTexts([file]);
      apply(texts);
      reloadOnChange([file], texts, apply, { log: this.#telemetry.log, signal: this.#signal });
    } catch (cause) {
      throw new Error(`cannot use the CA file ${file}: ${messageOf(cause)}`, { cause });
    }
  }

  #followConfigMap(host: HostClient, tolerateFailure: boolean): void {
    const { log } = this.#telemetry;
    const informer = new Informer(new HostResource<ConfigMap>(host, CONFIG_MAPS), this.#telemetry, {
      namespace: NAMESPACE,
      // The Role that grants this read names the ConfigMap, so the list must too.
      fieldSelector: `metadata.name=${NAME}`,
    });
    const refresh = (): void => {
      if (!informer.loaded) return;
      const data = informer.get(NAMESPACE, NAME)?.data ?? {};
      this.#fromCluster = trustFromConfigMap(data, this.#fromCluster, (key, problem) =>
        log.warn({ configMap: NAME, key, problem }, 'unusable value, so the last good one stays in force'),
      );
      this.#ready = true;
      if (!this.#fromCluster.requestheaderClientCa && !this.#fromFlags.requestheaderClientCa) {
        log.warn({ configMap: NAME }, 'no front-proxy CA is known, so requests through kube-apiserver will get 401');
      }
    };
    this.#informer = informer;
    this.#ready = tolerateFailure;
    informer.onChange(refresh);
    informer.onState(refresh);
    informer.start(this.#signal);
    if (!tolerateFailure) void this.#watchForDenial(informer);
  }

  async #watchForDenial(informer: Informer<ConfigMap>): Promise<void> {
    let seconds = 0;
    while (!informer.loaded && !this.#signal.aborted) {
      const error = informer.lastError;
      seconds = error instanceof HostError && error.isAccessDenied ? seconds + 1 : 0;
      if (seconds > FATAL_DENIAL_SECONDS) {
        const remedy = `bind the Role ${NAME}-reader in ${NAMESPACE} to the server's account`;
        return this.#onDenied(new Error(`cannot read the ConfigMap ${NAME} (${messageOf(error)}): ${remedy}`));
      }
      await sleep(1000);
    }
  }
}
