import type { ApplicationDefinition } from '../../apis/cozystack/types.js';
import { messageOf } from '../../apis/meta/status.js';
import { parseDefinition } from '../../registry/apps/definitions/definition.js';

export interface DefinitionFinding {
  severity: 'error' | 'warning';
  /** Into the ApplicationDefinition, such as `['spec', 'application', 'openAPISchema']`. */
  path: (string | number)[];
  /** If that field is a string that holds JSON, the place inside that JSON. */
  within?: (string | number)[];
  /** Stands alone: names the place, the effect, and the right spelling. */
  message: string;
}

const ANY_FLAGS = {
  helmreleaseInterval: 1n,
  helmreleaseRetryInterval: 1n,
  helmreleaseInstallTimeout: 1n,
  helmreleaseUpgradeTimeout: 1n,
  helmreleaseMaxHistory: 0,
};

/** `others` are the platform's other definitions. */
export async function checkDefinition(
  source: ApplicationDefinition,
  _others: readonly ApplicationDefinition[],
): Promise<DefinitionFinding[]> {
  try {
    const { errors, warnings } = parseDefinition(source, ANY_FLAGS);
    return [
      ...errors.map((message) => ({ severity: 'error' as const, path: [], message })),
      ...warnings.map((message) => ({ severity: 'warning' as const, path: [], message })),
    ];
  } catch (error) {
    return [{ severity: 'error', path: [], message: messageOf(error) }];
  }
}
