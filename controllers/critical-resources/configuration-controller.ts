import { timingSafeEqual } from 'node:crypto';
import { APPS_GROUP } from '../../apis/apps/release.js';
import { API_SERVICES } from '../../apis/meta/builtin-types.js';
import { jsonEqual } from '../../apis/meta/json.js';
import { messageOf, unavailable } from '../../apis/meta/status.js';
import { apiVersionOf, type KubeObject } from '../../apis/meta/types.js';
import {
  CONFIGURATION_NAME,
  inForce,
  WEBHOOK_CONFIGURATIONS,
  type CriticalResource,
} from '../../apis/protection/types.js';
import { withTimeout } from '../../client/concurrency/deadline.js';
import { SingleFlight } from '../../client/concurrency/single-flight.js';
import { hostAnswered, HostFailure } from '../../client/errors.js';
import { Informer } from '../../client/informer.js';
import { HostResource } from '../../client/resource.js';
import type { Telemetry } from '../../client/telemetry.js';
import { explain } from '../../client/unavailable.js';
import { WorkQueue } from '../../client/work-queue.js';
import { withAnnotations } from '../../registry/generic/store/records.js';
import { readAggregated, servesAny, type ApiService } from '../../registry/protection/critical/api-services.js';
import { definitionOf } from '../../registry/protection/critical/applications.js';
import { readCriticalResources } from '../../registry/protection/critical/critical-resources.js';
import type { ValidationParts } from '../../registry/protection/critical/validation.js';
import { endpointFor, secretPathOf } from './client-config.js';
import {
  isOpen,
  RESERVATION_MS,
  reservationFor,
  RESERVATIONS,
  reservationsOn,
  type Reservation,
} from './reservations.js';
import { buildWebhooks, type Webhook } from './webhooks.js';

export interface ConfigurationParts extends ValidationParts {
  serving: { certificatePem(): string };
  telemetry: Telemetry;
  signal: AbortSignal;
}

type Configuration = KubeObject & { webhooks?: Webhook[] };

const DEBOUNCE_MS = 25;
const TIMEOUT_MS = 8000;
const RESYNC_MS = 60_000;
const RESERVATION_POLL_MS = 1000;

/**
 * Keeps our ValidatingWebhookConfiguration. Every replica works it out from the same live objects, writes only a
 * difference, and under a resourceVersion, so they agree with no leader.
 */
export class WebhookConfiguration {
  readonly #parts: ConfigurationParts;
  readonly #source: HostResource<Configuration>;
  readonly #informer: Informer<Configuration>;
  readonly #queue: WorkQueue;
  readonly #wanted = new Set<Reservation>();
  /** So that a CriticalResource that comes and goes between two passes still ends its reservation. */
  readonly #latelyStored = new Set<KubeObject>();
  readonly #passes = new SingleFlight<void>();
  #problem?: string;

  constructor(parts: ConfigurationParts) {
    const { host, telemetry, signal } = parts;
    this.#parts = parts;
    this.#source = new HostResource(host, WEBHOOK_CONFIGURATIONS);
    this.#informer = new Informer(this.#source, telemetry, { fieldSelector: `metadata.name=${CONFIGURATION_NAME}` });
    this.#queue = new WorkQueue({
      debounceMs: DEBOUNCE_MS,
      workers: 1,
      handle: () => this.#sync(),
      onError: (_, error) => this.#report(messageOf(error)),
      signal,
    });
  }

  /** Why the configuration could not be brought up to date, the last time that was tried. */
  get problem(): string | undefined {
    return this.#problem;
  }

  start(): void {
    const { host, catalog, ownGroups, telemetry, signal } = this.#parts;
    const services = new Informer<ApiService>(new HostResource(host, API_SERVICES), telemetry);
    services.onChange((current, previous) => {
      const ours = [current, previous].some((service) => service && servesAny(service, ownGroups));
      if (ours && !jsonEqual(current?.spec, previous?.spec)) this.#soon();
    });
    catalog.onChange(() => this.#soon());
    this.#informer.onChange(() => this.#soon());
    services.start(signal);
    this.#informer.start(signal);
    setInterval(() => this.#soon(), RESYNC_MS).unref();
    this.#soon();
  }

  /** A CriticalResource has come, changed or gone. */
  noteChange(critical: KubeObject): void {
    this.#latelyStored.add(critical);
    setTimeout(() => this.#latelyStored.delete(critical), RESERVATION_MS).unref();
    this.#soon();
  }

  isHookPath(path: string): boolean {
    const secret = secretPathOf(this.#informer.get('', CONFIGURATION_NAME)?.webhooks?.[0]?.clientConfig);
    if (secret?.length !== Buffer.byteLength(path)) return false;
    return timingSafeEqual(Buffer.from(secret), Buffer.from(path));
  }

  /** Covers the resource before its CriticalResource is stored, so that a delete right behind the create is seen. */
  async reserve(critical: CriticalResource): Promise<void> {
    const reservation = reservationFor(critical);
    this.#wanted.add(reservation);
    await this.#sync().finally(() => this.#wanted.delete(reservation));
  }

  #soon(): void {
    this.#queue.add(CONFIGURATION_NAME);
  }

  /** Settles with a pass that starts after the call. Passes take turns, and those who wait share one. */
  #sync(): Promise<void> {
    return this.#passes.next(CONFIGURATION_NAME, () =>
      withTimeout(this.#parts.signal, TIMEOUT_MS, (limit) => this.#writeUntilAccepted(limit)),
    );
  }

  async #writeUntilAccepted(signal: AbortSignal): Promise<void> {
    for (;;) {
      try {
        await this.#write(signal);
        return this.#report(undefined);
      } catch (cause) {
        if (hostAnswered(cause, 409)) continue;
        const why = cause instanceof HostFailure ? explain(cause) : messageOf(cause);
        throw unavailable(`cannot keep the ValidatingWebhookConfiguration ${CONFIGURATION_NAME}: ${why}`, { cause });
      }
    }
  }

  async #write(signal: AbortSignal): Promise<void> {
    // It is read first, so that a write from older inputs than another replica's is a conflict.
    const stored = await this.#source.get('', CONFIGURATION_NAME, { signal });
    const { webhooks, reservations } = await this.#desired(stored, signal);
    if (reservations.length) setTimeout(() => this.#soon(), RESERVATION_POLL_MS).unref();
    if (jsonEqual(webhooks, stored?.webhooks) && jsonEqual(reservations, reservationsOn(stored))) return;

    const base = stored ?? {
      apiVersion: apiVersionOf(WEBHOOK_CONFIGURATIONS),
      kind: WEBHOOK_CONFIGURATIONS.kind,
      metadata: { name: CONFIGURATION_NAME },
    };
    const annotations = { ...stored?.metadata.annotations };
    if (reservations.length) annotations[RESERVATIONS] = JSON.stringify(reservations);
    else delete annotations[RESERVATIONS];
    await this.#source[stored ? 'update' : 'create'](withAnnotations({ ...base, webhooks }, annotations), { signal });
  }

  async #desired(
    stored: Configuration | undefined,
    signal: AbortSignal,
  ): Promise<{ webhooks: Webhook[]; reservations: Reservation[] }> {
    const { host, catalog, ownGroups, serving } = this.#parts;
    const seenBefore = [...this.#latelyStored];
    const [criticals, aggregated] = await Promise.all([
      readCriticalResources(host, signal),
      readAggregated(host, signal),
    ]);
    const recorded = reservationsOn(stored);
    const added = [...this.#wanted].filter((wanted) => !recorded.some((other) => jsonEqual(other, wanted)));
    const reservations = [...recorded, ...added].filter((reservation) =>
      isOpen(reservation, [...criticals, ...seenBefore]),
    );
    const resources = [...criticals.filter(inForce).map(({ spec }) => spec), ...reservations].map(
      ({ resource }) => resource,
    );
    if (resources.some(({ group }) => group === APPS_GROUP)) {
      await catalog.whenCurrent(signal);
      await catalog.catchUp(signal);
    }
    const endpoint = endpointFor({
      aggregated,
      ownGroups,
      certificatePem: serving.certificatePem(),
      stored: stored?.webhooks?.[0]?.clientConfig,
    });
    const webhooks = buildWebhooks(
      { resources, ownGroups, definitionOf: (type) => definitionOf(catalog, type) },
      endpoint,
    );
    return { webhooks, reservations };
  }

  #report(problem: string | undefined): void {
    if (problem === this.#problem) return;
    this.#problem = problem;
    if (problem) this.#parts.telemetry.log.warn(problem);
    else this.#parts.telemetry.log.info(`the ValidatingWebhookConfiguration ${CONFIGURATION_NAME} is up to date`);
  }
}
