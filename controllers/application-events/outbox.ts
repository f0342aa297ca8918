import { Counter } from 'prom-client';
import type { Telemetry } from '../../client/telemetry.js';
import { WorkQueue } from '../../client/work-queue.js';
import type { EventReport, EventSink, PostResult } from '../events.js';
import { Allowance } from './allowance.js';

export type ApplicationEvent = EventReport & { topic: string; time: string };

type Allowances = Map<string, Allowance<ApplicationEvent>>;

/** After RBAC denies a post, no other is tried for this long. */
const DENIED_MS = 60_000;
/** While the host is unavailable, an Event is tried again until it is this old. */
const GIVE_UP_MS = 5 * 60_000;

/**
 * Posts the Events of applications, each within its allowance. Namespaces take turns with one call at a time, and so
 * do the applications of a namespace.
 */
export class Outbox {
  /** By namespace, and then by the application's UID, in the order of their turns. */
  readonly #namespaces = new Map<string, Allowances>();
  readonly #sink: Pick<EventSink, 'post'>;
  readonly #queue: WorkQueue;
  readonly #results: Counter<'result'>;
  #deniedUntil = 0;

  constructor(sink: Pick<EventSink, 'post'>, { metrics }: Telemetry, signal: AbortSignal) {
    this.#sink = sink;
    this.#results = new Counter({
      name: 'cozy_apiserver_application_events_total',
      help: 'Events on applications, by what became of each.',
      labelNames: ['result'],
      registers: [metrics],
    });
    this.#queue = new WorkQueue({
      debounceMs: 25,
      workers: 4,
      handle: (namespace) => this.#postNext(namespace),
      // The sink has logged it.
      onError: () => {},
      signal,
    });
  }

  add(event: ApplicationEvent): void {
    const { namespace = '', uid = '' } = event.about;
    const allowances = this.#namespaces.get(namespace) ?? (new Map() as Allowances);
    const allowance = allowances.get(uid) ?? new Allowance();
    this.#namespaces.set(namespace, allowances.set(uid, allowance));
    if (allowance.add(event)) this.#results.inc({ result: 'superseded' });
    if (allowance.due) this.#queue.add(namespace);
  }

  /** Drops what a deleted application still had to post. */
  forget(namespace: string, uid: string): void {
    this.#namespaces.get(namespace)?.delete(uid);
  }

  /** Allows each application one more Event. */
  refill(): void {
    for (const [namespace, allowances] of this.#namespaces) {
      for (const [uid, allowance] of allowances) {
        allowance.refill();
        if (allowance.unused) allowances.delete(uid);
        else if (allowance.due) this.#queue.add(namespace);
      }
      if (allowances.size === 0) this.#namespaces.delete(namespace);
    }
  }

  async #postNext(namespace: string): Promise<void> {
    const allowances = this.#namespaces.get(namespace);
    for (const [uid, allowance] of allowances ?? []) {
      const event = allowance.due;
      if (!event) continue;
      allowances?.delete(uid);
      allowances?.set(uid, allowance);
      const result = await this.#post(event);
      if (result === 'unavailable' && Date.now() - Date.parse(event.time) < GIVE_UP_MS) throw new Error(result);
      allowance.spend();
      this.#results.inc({ result });
      return this.#queue.add(namespace);
    }
  }

  async #post(event: ApplicationEvent): Promise<PostResult> {
    if (performance.now() < this.#deniedUntil) return 'denied';
    const result = await this.#sink.post(event);
    if (result === 'denied') this.#deniedUntil = performance.now() + DENIED_MS;
    return result;
  }
}
