import type { Logger } from 'pino';
import { MAX_TIMER_MS } from '../../client/concurrency/deadline.js';
import type { HostError } from '../../client/errors.js';
import type { AccessReview } from '../permissions.js';

export interface ScheduleParts {
  /**
   * Runs the preflight, and resolves to what it learned of the server's permissions. A permission is disputed from when
   * the host denies it against a run's result until a run finds it granted: an authorizer can overrule RBAC's rules.
   */
  run(isDisputed: (review: AccessReview) => boolean): Promise<AccessReview[]>;
  intervalMs: number;
  log: Logger;
  signal: AbortSignal;
}

/** The wait after the start, so that caches load first, and after a denial, so that a burst starts one run. */
const DELAY_MS = 1000;
/** The least time between the end of one run and the start of one that a denial triggers. */
const MIN_GAP_MS = 5000;
const RBAC_DENIAL = /cannot (\S+) resource "([^"]*)" in API group "([^"]*)"/;

/** Runs the preflight at the start, at each interval, and soon after the server loses a permission. One at a time. */
export class PreflightSchedule {
  readonly #parts: ScheduleParts;
  readonly #disputed = new Set<string>();
  #reviews: readonly AccessReview[] = [];
  #timer?: NodeJS.Timeout;
  #dueAt = Infinity;
  #endedAt = -Infinity;
  /** Set during a run. These denials, which include the run's own, are compared with its result when it ends. */
  #deferredDenials?: Set<string>;

  constructor(parts: ScheduleParts) {
    this.#parts = parts;
  }

  start(): void {
    this.#runWithin(DELAY_MS);
  }

  noteDenial({ status }: HostError): void {
    // A 401 names no permission. Its key is empty, and stands for all of them.
    const [, ...verbResourceGroup] = RBAC_DENIAL.exec(status.message ?? '') ?? [];
    const key = verbResourceGroup.join(' ');
    if (this.#deferredDenials) this.#deferredDenials.add(key);
    else this.#runIfRevoked(key);
  }

  /** Ignores a denial unless the last run saw that permission granted. Otherwise a lasting one would cause a loop. */
  #runIfRevoked(key: string): void {
    if (!this.#wasGranted(key)) return;
    this.#disputed.add(key);
    this.#runWithin(Math.max(DELAY_MS, this.#endedAt + MIN_GAP_MS - performance.now()));
  }

  #wasGranted(key: string): boolean {
    if (!key) return this.#reviews.some(({ allowed }) => allowed);
    const matching = this.#reviews.filter((review) => permissionKey(review) === key);
    return matching.length > 0 && matching.every(({ allowed }) => allowed);
  }

  #runWithin(ms: number): void {
    const dueAt = performance.now() + ms;
    if (dueAt >= this.#dueAt) return;
    this.#dueAt = dueAt;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.#run(), Math.min(ms, MAX_TIMER_MS)).unref();
  }

  async #run(): Promise<void> {
    const { intervalMs, log, signal } = this.#parts;
    if (signal.aborted) return;
    const denials = (this.#deferredDenials = new Set());
    try {
      this.#reviews = await this.#parts.run((review) => this.#disputed.has(permissionKey(review)));
      for (const key of this.#disputed) if (this.#wasGranted(key)) this.#disputed.delete(key);
    } catch (error) {
      log.error({ err: error }, 'the preflight could not run');
    }
    this.#deferredDenials = undefined;
    this.#endedAt = performance.now();
    this.#dueAt = Infinity;
    this.#runWithin(intervalMs);
    for (const key of denials) this.#runIfRevoked(key);
  }
}

function permissionKey({ verb, permission: { resource } }: AccessReview): string {
  return [verb, resource.plural, resource.group].join(' ');
}
