import { KindDefaults, RuleFailure } from '../../../registry/apps/platform-defaults/kind-defaults.js';
import { readPlatformValues, UnreadableValues } from '../../../registry/apps/platform-defaults/values.js';
import { readTimeout, VALUES_SUBJECT } from '../../cluster-reads.js';
import type { DoctorContext } from './context.js';
import { couldNotAsk, type CheckResult } from './finding.js';

/** Checks that a new node pool would get some platform defaults. It names the fields, and never their values. */
export async function checkPoolDefaults({ operator, definitions }: DoctorContext): Promise<CheckResult[]> {
  const pools = definitions.filter(({ kindRules }) => kindRules.platformDefaults);
  if (pools.length === 0) return [];
  try {
    const values = await readPlatformValues(operator, readTimeout());
    return pools.map((definition) => {
      const subject = definition.kind;
      const { paths } = new KindDefaults(definition, values, {}).fill(undefined);
      if (paths.length) return { status: 'ok', subject, message: `the platform fills ${paths.join(', ')}` };
      const message = "the platform supplies no defaults, so new pools get the schema's images";
      const cure = `to choose them, set _cluster.worker-image in the ${VALUES_SUBJECT}`;
      return { status: 'warning', cause: 'absent', subject, message, cure };
    });
  } catch (error) {
    // The `values` check reports these two.
    if (error instanceof UnreadableValues || error instanceof RuleFailure) return [];
    return [couldNotAsk(VALUES_SUBJECT, error)];
  }
}
