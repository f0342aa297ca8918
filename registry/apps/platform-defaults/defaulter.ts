import { Counter, type Registry } from 'prom-client';
import { VALUES_SECRET } from '../../../apis/cozystack/types.js';
import { internalError } from '../../../apis/meta/status.js';
import { HostError, HostFailure, readFailure } from '../../../client/errors.js';
import { KindDefaults, RuleFailure, type DefaultedKind, type DefaultsOptions } from './kind-defaults.js';
import { PlatformValues, showKey, UnreadableValues } from './values.js';

const CAUSES = ['denied', 'unreachable', 'host_error', 'unparsable', 'rule', 'invalid_value'] as const;
const SECRET = `Secret ${VALUES_SECRET.namespace}/${VALUES_SECRET.name}`;

/** Throws a `HostFailure`. */
export type ValuesReader = (signal: AbortSignal) => Promise<PlatformValues>;

/** Gives a request today's platform defaults, or fails it: an application is never stored on a guess. */
export class PlatformDefaulter {
  /** The Secret may give any field of any kind a default, so only a read of it tells which have one. */
  readonly fillsAnyField: boolean;
  readonly #readValues: ValuesReader;
  readonly #failures: Counter;

  constructor(readValues: ValuesReader, { applicationDefaults = false }: DefaultsOptions, metrics?: Registry) {
    this.fillsAnyField = applicationDefaults;
    this.#readValues = readValues;
    this.#failures = new Counter({
      name: 'cozy_apiserver_platform_default_failures_total',
      help: 'Requests refused because their platform defaults could not be read or used.',
      labelNames: ['cause'],
      registers: metrics ? [metrics] : [],
    });
    for (const cause of CAUSES) this.#failures.inc({ cause }, 0);
  }

  /** Throws a 503 if the Secret cannot be read, and a 500 if it cannot be used for this kind. */
  async read(kind: DefaultedKind, signal: AbortSignal): Promise<KindDefaults> {
    const defaults = await this.#read(kind, signal).catch((error: unknown) => {
      throw this.#refusal(kind, error);
    });
    this.refuseInvalid(defaults.refusedPaths(defaults.partialSpecPaths));
    return defaults;
  }

  /** For an update, which goes on without them. */
  async tryRead(kind: DefaultedKind, signal: AbortSignal): Promise<KindDefaults | undefined> {
    try {
      return await this.#read(kind, signal);
    } catch (error) {
      if (error instanceof HostFailure || error instanceof UnreadableValues) return undefined;
      throw error;
    }
  }

  /** Runs what evaluates the rules' conditions. One that fails is a 500. */
  evaluate<T>(kind: DefaultedKind, work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw this.#refusal(kind, error);
    }
  }

  /** A platform default that fails the schema is a 500: it is not the caller's fault, and a 422 would quote the value. */
  refuseInvalid(paths: readonly string[]): void {
    if (paths.length === 0) return;
    this.#failures.inc({ cause: 'invalid_value' });
    throw internalError(
      `the platform default for ${paths.map(showKey).join(', ')} does not fit the schema of this kind, or its memory floor; check ${SECRET}`,
    );
  }

  async #read(kind: DefaultedKind, signal: AbortSignal): Promise<KindDefaults> {
    const needsSecret = this.fillsAnyField || kind.defaultRules.length > 0;
    const values = needsSecret ? await this.#readValues(signal) : new PlatformValues({});
    return new KindDefaults(kind, values, { applicationDefaults: this.fillsAnyField });
  }

  #refusal({ kindRules }: DefaultedKind, error: unknown): unknown {
    const subject = kindRules.platformDefaults?.subject ?? 'the platform defaults';
    if (error instanceof HostFailure) {
      const cause = error instanceof HostError ? (error.isAccessDenied ? 'denied' : 'host_error') : 'unreachable';
      this.#failures.inc({ cause });
      return readFailure(`${subject} from ${SECRET}`, error);
    }
    if (error instanceof UnreadableValues) {
      this.#failures.inc({ cause: 'unparsable' });
      return internalError(`${SECRET} does not hold readable ${error.key}: ${error.message}`);
    }
    if (!(error instanceof RuleFailure)) return error;
    this.#failures.inc({ cause: 'rule' });
    return internalError(`cannot work out ${subject}: ${error.message}`);
  }
}
