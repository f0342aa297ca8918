import type { Definition } from '../../../registry/apps/definitions/definition.js';
import {
  KindDefaults,
  RuleFailure,
  type DefaultsOptions,
} from '../../../registry/apps/platform-defaults/kind-defaults.js';
import {
  readPlatformValues,
  showKey,
  UnreadableValues,
  type PlatformValues,
} from '../../../registry/apps/platform-defaults/values.js';
import { formatNames } from '../../../registry/protection/format-names.js';
import { readTimeout, VALUES_SUBJECT } from '../../cluster-reads.js';
import type { DoctorContext } from './context.js';
import { couldNotAsk, type CheckResult } from './finding.js';

/** Checks that a new node pool would get an image from the platform. It names the fields, and never their values. */
export async function checkPoolDefaults({ operator, definitions, features }: DoctorContext): Promise<CheckResult[]> {
  const pools = definitions.filter(({ kindRules }) => kindRules.platformDefaults);
  if (pools.length === 0) return [];
  try {
    // As the operator, so that the values are checked even while the server's account may not read them.
    const values = await readPlatformValues(operator, readTimeout());
    return pools.flatMap((definition) => checkPool(definition, values, features));
  } catch (error) {
    // The `values` check reports these two.
    if (error instanceof UnreadableValues || error instanceof RuleFailure) return [];
    return [couldNotAsk(VALUES_SUBJECT, error)];
  }
}

function checkPool(definition: Definition, values: PlatformValues, options: DefaultsOptions): CheckResult[] {
  const defaults = new KindDefaults(definition, values, options);
  const { paths } = defaults.fill(undefined);
  // No pool can be created then, which the `values` check reports.
  if (defaults.refusedPaths(paths).length) return [];

  const subject = definition.kind;
  const filled = formatNames(paths.map(showKey));
  const fillsImage = definition.kindRules.platformDefaults?.rules.some(({ path }) => paths.includes(path));
  if (fillsImage) return [{ status: 'ok', subject, message: `the platform fills ${filled}` }];
  const message = `the platform ${filled ? `fills only ${filled}` : 'supplies no defaults'}, so new pools get the schema's images`;
  const cure = `to choose them, set _cluster.worker-image in the ${VALUES_SUBJECT}`;
  return [{ status: 'warning', cause: 'absent', subject, message, cure }];
}
