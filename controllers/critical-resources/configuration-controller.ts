import { timingSafeEqual } from 'node:crypto';
import { APPS_GROUP } from '../../apis/apps/release.js';
import { API_SERVICES } from '../../apis/meta/builtin-types.js';
import { jsonEqual } from '../../apis/meta/json.js';
import { messageOf, unavailable } from '../../apis/meta/status.js';
import { apiVersionOf, withAnnotations, type KubeObject } from '../../apis/meta/types.js';
import {
  CONFIGURATION_NAME,
  inForce,
  WEBHOOK_CONFIGURATIONS,
  type CriticalResource,
  type TypeRef,
} from '../../apis/protection/types.js';
import { withTimeout } from '../../client/concurrency/deadline.js';
import { SingleFlight } from '../../client/concurrency/single-flight.js';
import { explain, hostAnswered } from '../../client/errors.js';
import { Informer } from '../../client/informer.js';
import { HostResource } from '../../client/resource.js';
import type { Telemetry } from '../../client/telemetry.js';
import { WorkQueue } from '../../client/work-queue.js';
import { servesAnyGroup, type ApiService } from '../../registry/protection/critical/api-services.js';
import { definitionOf } from '../../registry/protection/critical/applications.js';
import { readClusterState, type ValidationParts } from '../../registry/protection/critical/validation.js';
import { clientConfigFor, secretPathOf } from './client-config.js';
import {
  isPending,
  RESERVATION_MS,
  reservationFor,
  RESERVATIONS,
  reservationsOn,
  type Reservation,
} from './reservations.js';
import { buildWebhooks, type ValidatingWebhook } from './webhooks.js';

export interface CriticalControllerParts extends ValidationParts {
  serving: { certificatePem(): string };
  telemetry: Telemetry;
  signal: AbortSignal;
}

type StoredConfiguration = KubeObject & { webhooks?: ValidatingWebhook[] };
type DesiredState = { webhooks: ValidatingWebhook[]; reservations: Reservation[] };

const DEBOUNCE_MS = 25;
const TIMEOUT_MS = 8000;
const RESYNC_MS = 60_000;
const RESERVATION_POLL_MS = 1000;

/**
 * Reconciles our ValidatingWebhookConfiguration. Replicas need no leader election: each computes it from the same live
 * objects, and writes only if it differs, with a resourceVersion precondition.
 */
export class WebhookConfigurationController {
  readonly #parts: CriticalControllerParts;
  readonly #source: HostResource<StoredConfiguration>;
  readonly #informer: Informer<StoredConfiguration>;
  readonly #queue: WorkQueue;
  readonly #toReserve = new Set<Reservation>();
  /** A CriticalResource created and deleted between two syncs is in no list, so this is what ends its reservation. */
  readonly #recentlyChanged = new Set<KubeObject>();
  readonly #syncs = new SingleFlight<void>();
  #problem?: string;

  constructor(parts: CriticalControllerParts) {
    const { host, telemetry, signal } = parts;
    this.#parts = parts;
    this.#source = new HostResource(host, WEBHOOK_CONFIGURATIONS);
    this.#informer = new Informer(this.#source, telemetry, { fieldSelector: `metadata.name=${CONFIGURATION_NAME}` });
    this.#queue = new WorkQueue({
      debounceMs: DEBOUNCE_MS,
      workers: 1,
      handle: () => this.#sync(),
      onError: (_, error) => this.#setProblem(messageOf(error)),
      signal,
    });
  }

  /** Why the last sync failed, if it did. */
  get problem(): string | undefined {
    return this.#problem;
  }

  start(): void {
    const { host, catalog, ownGroups, telemetry, signal } = this.#parts;
    const services = new Informer<ApiService>(new HostResource(host, API_SERVICES), telemetry);
    services.onChange((current, previous) => {
      const ours = [current, previous].some((service) => service && servesAnyGroup(service, ownGroups));
      if (ours && !jsonEqual(current?.spec, previous?.spec)) this.#enqueue();
    });
    catalog.onChange(() => this.#enqueue());
    this.#informer.onChange(() => this.#enqueue());
    services.start(signal);
    this.#informer.start(signal);
    setInterval(() => this.#enqueue(), RESYNC_MS).unref();
    this.#enqueue();
  }

  /** Call this when a CriticalResource is created or deleted, or its spec changes. */
  noteChange(critical: KubeObject): void {
    this.#recentlyChanged.add(critical);
    setTimeout(() => this.#recentlyChanged.delete(critical), RESERVATION_MS).unref();
    this.#enqueue();
  }

  isHookPath(path: string): boolean {
    const secret = secretPathOf(this.#informer.get('', CONFIGURATION_NAME)?.webhooks?.[0]?.clientConfig);
    if (secret?.length !== Buffer.byteLength(path)) return false;
    return timingSafeEqual(Buffer.from(secret), Buffer.from(path));
  }

  /** Adds the resource to the webhook before its CriticalResource is stored, so that no delete slips in between. */
  async reserve(critical: CriticalResource): Promise<void> {
    const reservation = reservationFor(critical);
    this.#toReserve.add(reservation);
    await this.#sync().finally(() => this.#toReserve.delete(reservation));
  }

  #enqueue(): void {
    this.#queue.add(CONFIGURATION_NAME);
  }

  /** Waits for a sync that starts after this call. One runs at a time, and callers that wait share the next. */
  #sync(): Promise<void> {
    return this.#syncs.next(CONFIGURATION_NAME, () =>
      withTimeout(this.#parts.signal, TIMEOUT_MS, (limit) => this.#retryOnConflict(limit)),
    );
  }

  async #retryOnConflict(signal: AbortSignal): Promise<void> {
    for (;;) {
      try {
        await this.#reconcile(signal);
        return this.#setProblem(undefined);
      } catch (cause) {
        if (hostAnswered(cause, 409)) continue;
        const why = explain(cause);
        throw unavailable(`cannot keep the ValidatingWebhookConfiguration ${CONFIGURATION_NAME}: ${why}`, { cause });
      }
    }
  }

  async #reconcile(signal: AbortSignal): Promise<void> {
    // Read this before the inputs. If another replica then writes from newer inputs, our write is a conflict.
    const stored = await this.#source.get('', CONFIGURATION_NAME, { signal });
    const { webhooks, reservations } = await this.#desired(stored, signal);
    if (reservations.length) setTimeout(() => this.#enqueue(), RESERVATION_POLL_MS).unref();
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

  async #desired(stored: StoredConfiguration | undefined, signal: AbortSignal): Promise<DesiredState> {
    const { catalog, ownGroups, serving } = this.#parts;
    const recentlyChanged = [...this.#recentlyChanged];
    const { criticals, aggregated } = await readClusterState(this.#parts, signal);
    const recorded = reservationsOn(stored);
    const added = [...this.#toReserve].filter((wanted) => !recorded.some((other) => jsonEqual(other, wanted)));
    const reservations = [...recorded, ...added].filter((reservation) =>
      isPending(reservation, [...criticals, ...recentlyChanged]),
    );
    const specs = criticals.filter(inForce).map(({ spec }) => spec);
    const resources = [...specs, ...reservations].map(({ resource }) => resource);
    if (resources.some(({ group }) => group === APPS_GROUP)) {
      await catalog.whenCurrent(signal);
      await catalog.catchUp(signal);
    }
    const clientConfig = clientConfigFor({
      aggregated,
      ownGroups,
      certificatePem: serving.certificatePem(),
      stored: stored?.webhooks?.[0]?.clientConfig,
    });
    const inputs = { resources, ownGroups, definitionOf: (type: TypeRef) => definitionOf(catalog, type) };
    return { webhooks: buildWebhooks(inputs, clientConfig), reservations };
  }

  #setProblem(problem: string | undefined): void {
    if (problem === this.#problem) return;
    this.#problem = problem;
    if (problem) this.#parts.telemetry.log.warn(problem);
    else this.#parts.telemetry.log.info(`the ValidatingWebhookConfiguration ${CONFIGURATION_NAME} is up to date`);
  }
}
