import { Counter, type Registry } from 'prom-client';
import { VALUES_SECRET } from '../../../apis/cozystack/types.js';
import type { FieldError } from '../../../apis/meta/field-errors.js';
import type { JsonObject } from '../../../apis/meta/json.js';
import { internalError } from '../../../apis/meta/status.js';
import { HostError, HostFailure, readFailure } from '../../../client/errors.js';
import { fillPlatformDefaults, RuleFailure, type DefaultedKind, type Filled } from './fill.js';
import { UnreadableValues, VALUES_KEY } from './values.js';

const CAUSES = ['denied', 'unreachable', 'host_error', 'unparsable', 'rule', 'invalid_value'] as const;
const SECRET = `Secret ${VALUES_SECRET.namespace}/${VALUES_SECRET.name}`;

/** Gives the platform's `_cluster` values. Throws a `HostFailure` or `UnreadableValues`. */
export type ValuesReader = (signal: AbortSignal) => Promise<JsonObject>;

/** Gives a create its platform defaults, or fails it: an application is never stored on a guess. */
export class PlatformDefaulter {
  readonly #readValues: ValuesReader;
  readonly #failures: Counter;

  constructor(readValues: ValuesReader, metrics?: Registry) {
    this.#readValues = readValues;
    this.#failures = new Counter({
      name: 'cozy_apiserver_platform_default_failures_total',
      help: 'Creates refused because their platform defaults were not certain.',
      labelNames: ['cause'],
      registers: metrics ? [metrics] : [],
    });
    for (const cause of CAUSES) this.#failures.inc({ cause }, 0);
  }

  async fill(definition: DefaultedKind, spec: JsonObject | undefined, signal: AbortSignal): Promise<Filled> {
    if (definition.defaultRules.length === 0) return { spec, paths: [] };
    try {
      return fillPlatformDefaults(definition, spec, await this.#readValues(signal));
    } catch (error) {
      throw this.#refusal(definition.kindRules.platformDefaults?.subject ?? 'the platform defaults', error);
    }
  }

  /** A platform default that fails the schema is a 500: it is not the caller's fault, and a 422 would quote the value. */
  checkFilled(paths: readonly string[], errors: readonly FieldError[]): void {
    const bad = invalidPaths(paths, errors);
    if (bad.length === 0) return;
    this.#failures.inc({ cause: 'invalid_value' });
    throw internalError(
      `the platform default for ${bad.join(', ')} does not fit the schema of this kind; check ${SECRET}`,
    );
  }

  #refusal(subject: string, error: unknown): unknown {
    if (error instanceof HostFailure) {
      const cause = error instanceof HostError ? (error.isAccessDenied ? 'denied' : 'host_error') : 'unreachable';
      this.#failures.inc({ cause });
      return readFailure(`${subject} from ${SECRET}`, error);
    }
    if (error instanceof UnreadableValues) {
      this.#failures.inc({ cause: 'unparsable' });
      return internalError(`${SECRET} does not hold readable ${VALUES_KEY}: ${error.message}`);
    }
    if (!(error instanceof RuleFailure)) return error;
    this.#failures.inc({ cause: 'rule' });
    return internalError(`cannot work out ${subject}: ${error.message}`);
  }
}

/** Those of the dotted paths in a spec that have an error at or below them. */
export function invalidPaths(paths: readonly string[], errors: readonly FieldError[]): string[] {
  const isWithin = (field: string, path: string): boolean =>
    field === path || field.startsWith(`${path}.`) || field.startsWith(`${path}[`);
  return paths.filter((path) => errors.some(({ field }) => isWithin(field, `spec.${path}`)));
}
