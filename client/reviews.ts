import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { unavailable } from '../apis/meta/status.js';
import type { HostClient } from './client.js';
import { unlessAborted } from './concurrency/deadline.js';
import { SingleFlight } from './concurrency/single-flight.js';
import { explain, HostError, HostFailure, HostUnreachable } from './errors.js';

const TIMEOUT_MS = 10_000;
const RETRY_DELAYS_MS = [500, 750, 1125, 1688];
const MAX_ENTRIES = 8192;
/** A caller controls the length of a key through names and selectors, so a verdict with a longer key is not cached. */
const MAX_KEY_LENGTH = 10_000;
/** Tokens are reviewed before the limits on requests apply, so reviews need a limit of their own. */
const MAX_PENDING = 1024;

export interface ReviewType<Status> {
  apiVersion: string;
  kind: string;
  /** What the review is for, as the words after "cannot" in an error message. */
  purpose: string;
  /** How long to cache this verdict. Zero for not at all. */
  ttlMs(status: Status): number;
}

/** Sends TokenReviews or SubjectAccessReviews. It caches verdicts, and callers with the same question share a call. */
export class Reviews<Status extends object> {
  readonly #host: HostClient;
  readonly #type: ReviewType<Status>;
  readonly #verdicts = new LRUCache<string, Status>({ max: MAX_ENTRIES, ttlResolution: 0 });
  readonly #pending = new SingleFlight<Status>();

  constructor(host: HostClient, type: ReviewType<Status>) {
    this.#host = host;
    this.#type = type;
  }

  /** `key` must differ whenever `spec` does. Throws a 503 if the host gives no verdict. */
  ask(key: string, spec: object, signal: AbortSignal): Status | Promise<Status> {
    const verdict = this.#verdicts.get(key);
    if (verdict) return verdict;
    if (this.#pending.size >= MAX_PENDING && !this.#pending.has(key)) {
      throw unavailable(`cannot ${this.#type.purpose}: too many reviews are under way`);
    }
    const review = this.#pending.join(key, () => this.#review(key, spec));
    return unlessAborted(review, signal, () => unavailable('the request ended before the cluster had reviewed it'));
  }

  /** The call has a deadline of its own, so that a caller who leaves does not fail the others. */
  async #review(key: string, spec: object): Promise<Status> {
    const status = await this.#send(spec, AbortSignal.timeout(TIMEOUT_MS)).catch((cause: unknown) => {
      throw cause instanceof HostFailure
        ? unavailable(`cannot ${this.#type.purpose}: ${explain(cause)}`, { cause })
        : cause;
    });
    const ttl = Math.ceil(this.#type.ttlMs(status));
    if (ttl > 0 && key.length <= MAX_KEY_LENGTH) this.#verdicts.set(key, status, { ttl });
    return status;
  }

  async #send(spec: object, signal: AbortSignal): Promise<Status> {
    const { apiVersion, kind } = this.#type;
    const path = `/apis/${apiVersion}/${kind.toLowerCase()}s`;
    const request = { method: 'POST', path, body: { apiVersion, kind, spec }, signal, repeatable: true } as const;
    for (let attempt = 0; ; attempt++) {
      try {
        const answer = await this.#host.request<{ status?: Status } | null>(request);
        if (!answer?.status) throw new HostUnreachable(`POST ${path}`, 'the answer holds no verdict', true);
        return answer.status;
      } catch (error) {
        const delay = RETRY_DELAYS_MS[attempt];
        if (delay === undefined || signal.aborted || !isTransient(error)) throw error;
        await sleep(delay);
      }
    }
  }
}

function isTransient(error: unknown): boolean {
  if (error instanceof HostError) return error.code === 429 || error.code >= 500;
  return error instanceof HostUnreachable && error.sent;
}
