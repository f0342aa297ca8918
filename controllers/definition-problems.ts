import { Gauge } from 'prom-client';
import { DEFINITIONS, type ApplicationDefinition } from '../apis/cozystack/types.js';
import { SingleFlight } from '../client/concurrency/single-flight.js';
import type { Telemetry } from '../client/telemetry.js';
import type { DefinitionProblem } from '../registry/apps/definitions/resolver.js';
import type { EventRecorder } from './events.js';

type Finding = { severity: 'error' | 'warning'; message: string };
type Report = DefinitionProblem & Finding;

/** Finds the mistakes that the resolver, which only parses, has not. */
export interface DefinitionChecker {
  check(
    sources: readonly ApplicationDefinition[],
    problems: readonly DefinitionProblem[],
  ): Promise<Map<ApplicationDefinition, Finding[]>>;
}

/** Lets a server finish starting first, and lets definitions that refer to each other arrive one by one. */
const CHECK_DELAY_MS = 2000;
/** Of one definition. `doctor` lists them all. */
const MAX_FINDINGS = 10;

/**
 * Exports the problems of ApplicationDefinitions as a metric, and logs and posts an Event for each new one. The
 * resolver's are reported at once, and the checker's once it has run in the background.
 */
export class ProblemReporter {
  readonly #log: Telemetry['log'];
  readonly #record: EventRecorder;
  readonly #checker: DefinitionChecker;
  readonly #gauge: Gauge;
  readonly #checks = new SingleFlight<void>();
  #isCheckDue = false;
  #sources: readonly ApplicationDefinition[] = [];
  #problems: readonly DefinitionProblem[] = [];
  #findings: Report[] = [];
  #reported = new Set<string>();

  constructor({ log, metrics }: Telemetry, record: EventRecorder, checker: DefinitionChecker) {
    this.#log = log;
    this.#record = record;
    this.#checker = checker;
    this.#gauge = new Gauge({
      name: 'cozy_apiserver_broken_definitions',
      help: '1 for each ApplicationDefinition that is Broken, in Conflict with an older one, or Flawed.',
      labelNames: ['definition', 'reason'],
      registers: [metrics],
    });
  }

  /** To be called each time that the definitions change. */
  readonly update = (problems: readonly DefinitionProblem[], sources: readonly ApplicationDefinition[]): void => {
    this.#problems = problems;
    this.#sources = sources;
    this.#publish();
    if (this.#isCheckDue) return;
    this.#isCheckDue = true;
    setTimeout(() => {
      this.#isCheckDue = false;
      this.#checks
        .next('', () => this.#check())
        .catch((err: unknown) => this.#log.error({ err }, 'cannot check the definitions'));
    }, CHECK_DELAY_MS).unref();
  };

  async #check(): Promise<void> {
    const found = await this.#checker.check(this.#sources, this.#problems);
    this.#findings = [...found].flatMap(([source, findings]) =>
      findings
        .toSorted((a, b) => a.severity.localeCompare(b.severity))
        .slice(0, MAX_FINDINGS)
        .map(({ severity, message }) => ({ source, reason: 'Flawed' as const, severity, message })),
    );
    this.#publish();
  }

  #publish(): void {
    const existing = new Set(this.#sources.map(({ metadata }) => metadata.uid));
    const reports: Report[] = [
      ...this.#problems.map((problem) => ({ ...problem, severity: 'error' as const })),
      ...this.#findings.filter(({ source }) => existing.has(source.metadata.uid)),
    ];
    const current = new Set<string>();
    this.#gauge.reset();
    for (const { source, reason, severity, message } of reports) {
      const about = source.metadata;
      const key = `${about.uid} ${message}`;
      const labels = { definition: about.name, reason };
      current.add(key);
      // A warning may be meant as it is, so it raises no alert.
      if (severity === 'error') this.#gauge.set(labels, 1);
      if (this.#reported.has(key)) continue;
      this.#log[severity === 'error' ? 'error' : 'warn'](labels, `definition ${about.name}: ${message}`);
      this.#record({ type: DEFINITIONS, about, severity: 'Warning', reason: `${reason}Definition`, message });
    }
    this.#reported = current;
  }
}
