import { Counter } from 'prom-client';
import { VALUES_SECRET } from '../../../apis/cozystack/types.js';
import type { FieldError } from '../../../apis/meta/field-errors.js';
import type { JsonObject } from '../../../apis/meta/json.js';
import { internalError } from '../../../apis/meta/status.js';
import type { HostClient } from '../../../client/client.js';
import { HostError, HostFailure } from '../../../client/errors.js';
import type { Telemetry } from '../../../client/telemetry.js';
import { readFailure } from '../../../client/unavailable.js';
import type { Definition } from '../definitions/definition.js';
import { rulesForKind } from '../kinds/kind-rules.js';
import { RuleFailure, type Filled } from './fill.js';
import { fillFor, readClusterValues } from './source.js';
import { UnreadableValues, VALUES_KEY } from './values.js';

const CAUSES = ['denied', 'unreachable', 'host_error', 'unparsable', 'rule', 'invalid_value'] as const;
const SECRET = `Secret ${VALUES_SECRET.namespace}/${VALUES_SECRET.name}`;

/** Gives a create its platform defaults, or fails it: an application is never stored on a guess. */
export class PlatformFiller {
  readonly #host: HostClient;
  readonly #failures: Counter;

  constructor(host: HostClient, { metrics }: Telemetry) {
    this.#host = host;
    this.#failures = new Counter({
      name: 'cozy_apiserver_platform_default_failures_total',
      help: 'Creates refused because their platform defaults were not certain.',
      labelNames: ['cause'],
      registers: [metrics],
    });
    for (const cause of CAUSES) this.#failures.inc({ cause }, 0);
  }

  async fill(definition: Definition, spec: JsonObject | undefined, signal: AbortSignal): Promise<Filled> {
    if (definition.defaultRules.length === 0) return { spec, paths: [] };
    try {
      return fillFor(definition, spec, await readClusterValues(this.#host, signal));
    } catch (error) {
      throw this.#refusal(rulesForKind(definition.kind).platformDefaults?.subject ?? 'the platform defaults', error);
    }
  }

  /** A value that the platform gave and the schema refuses is not the caller's fault, and is not shown to it. */
  checkFilled(paths: readonly string[], errors: readonly FieldError[]): void {
    const bad = paths.filter((path) => errors.some(({ field }) => isWithin(field, `spec.${path}`)));
    if (bad.length === 0) return;
    this.#count('invalid_value');
    throw internalError(
      `the platform default for ${bad.join(', ')} does not fit the schema of this kind; check ${SECRET}`,
    );
  }

  #refusal(subject: string, error: unknown): unknown {
    if (error instanceof HostFailure) {
      this.#count(error instanceof HostError ? (error.isAccessDenied ? 'denied' : 'host_error') : 'unreachable');
      return readFailure(`${subject} from ${SECRET}`, error);
    }
    if (error instanceof UnreadableValues) {
      this.#count('unparsable');
      return internalError(`${SECRET} does not hold readable ${VALUES_KEY}: ${error.message}`);
    }
    if (!(error instanceof RuleFailure)) return error;
    this.#count('rule');
    return internalError(`cannot work out ${subject}: ${error.message}`);
  }

  #count(cause: (typeof CAUSES)[number]): void {
    this.#failures.inc({ cause });
  }
}

function isWithin(field: string, path: string): boolean {
  return field === path || field.startsWith(`${path}.`) || field.startsWith(`${path}[`);
}
