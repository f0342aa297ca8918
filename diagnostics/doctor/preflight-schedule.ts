import type { Logger } from 'pino';
import { MAX_TIMER_MS } from '../../client/concurrency/deadline.js';
import type { HostError } from '../../client/errors.js';
import type { Finding } from './checks/finding.js';
import type { AccessReview } from './checks/permissions.js';
import type { PreflightResult } from './preflight.js';

export interface Timing {
  intervalMs: number;
  /** The wait after the start, and after a denial, so that neither a load nor a burst is disturbed. */
  settleMs: number;
  /** The least time between the end of a run and one that a denial prompts. */
  restMs: number;
}

export interface ScheduleParts {
  run(): Promise<PreflightResult>;
  report(findings: readonly Finding[]): void;
  timing: Timing;
  log: Logger;
  signal: AbortSignal;
}

const DENIED = /cannot (\S+) resource "([^"]*)" in API group "([^"]*)"/;

/** Runs the preflight at the start, at each interval, and soon after a denial that is news. One run at a time. */
export class PreflightSchedule {
  readonly #parts: ScheduleParts;
  #reviews: readonly AccessReview[] = [];
  #timer?: NodeJS.Timeout;
  #dueAt = Infinity;
  #endedAt = -Infinity;
  /** Set during a run: the denials that came meanwhile, its own among them. Its result decides which are news. */
  #meanwhile?: Set<string>;

  constructor(parts: ScheduleParts) {
    this.#parts = parts;
  }

  start(): void {
    this.#runWithin(this.#parts.timing.settleMs);
  }

  /** A 401 names no permission, and stands for all of them. */
  noteDenial({ status }: HostError): void {
    const denied =
      DENIED.exec(status.message ?? '')
        ?.slice(1)
        .join(' ') ?? '';
    if (this.#meanwhile) this.#meanwhile.add(denied);
    else this.#consider(denied);
  }

  /** Only a denial that contradicts the last run is news. So one that lasts, or the preflight's own, starts no loop. */
  #consider(denied: string): void {
    const concerned = this.#reviews.filter((review) => accessKey(review) === denied);
    const isNews = denied
      ? concerned.length > 0 && concerned.every(({ allowed }) => allowed)
      : this.#reviews.some(({ allowed }) => allowed);
    const { settleMs, restMs } = this.#parts.timing;
    if (isNews) this.#runWithin(Math.max(settleMs, this.#endedAt + restMs - performance.now()));
  }

  #runWithin(ms: number): void {
    const dueAt = performance.now() + ms;
    if (dueAt >= this.#dueAt) return;
    this.#dueAt = dueAt;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.#run(), Math.min(ms, MAX_TIMER_MS)).unref();
  }

  async #run(): Promise<void> {
    const { timing, log, signal } = this.#parts;
    if (signal.aborted) return;
    const meanwhile = (this.#meanwhile = new Set());
    try {
      const { findings, reviews } = await this.#parts.run();
      this.#reviews = reviews;
      if (!signal.aborted) this.#parts.report(findings);
    } catch (error) {
      log.error({ err: error }, 'the preflight could not run');
    }
    this.#meanwhile = undefined;
    this.#endedAt = performance.now();
    this.#dueAt = Infinity;
    this.#runWithin(timing.intervalMs);
    for (const denied of meanwhile) this.#consider(denied);
  }
}

function accessKey({ verb, permission: { resource } }: AccessReview): string {
  return [verb, resource.plural, resource.group].join(' ');
}
