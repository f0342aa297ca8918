import { APPS_GROUP } from '../../../apis/apps/release.js';
import { findCondition } from '../../../apis/meta/types.js';
import { CRITICAL_RESOURCES, inForce, type CriticalResource } from '../../../apis/protection/types.js';
import { HostError } from '../../../client/errors.js';
import { referencesOf } from '../../../registry/protection/critical/validation.js';
import { listAll, readTimeout } from '../../cluster-reads.js';
import type { Permission } from '../../permissions.js';
import type { DoctorContext } from './context.js';
import { couldNotAsk, counted, problemsOrOk, type CheckResult, type Problem } from './finding.js';
import { accessProblems, reviewAccess } from './permissions.js';

/**
 * Checks that CriticalResources are Ready, and that the server may read what they name. It only warns: an object that
 * cannot be read counts as existing, so nothing loses its protection.
 */
export async function checkCriticalResources({ operator, server }: DoctorContext): Promise<CheckResult[]> {
  let criticals: CriticalResource[];
  try {
    criticals = (await listAll<CriticalResource>(operator, CRITICAL_RESOURCES)).filter(inForce);
  } catch (error) {
    // The `types` check reports a missing CRD.
    if (error instanceof HostError && error.isMissingType) return [];
    return [couldNotAsk('CriticalResources', error)];
  }
  const access = await reviewAccess(server, criticals.flatMap(requiredReads), readTimeout());
  const problems = [...accessProblems(access), ...criticals.flatMap(notReady)];
  return problemsOrOk(problems, counted(criticals.length, 'CriticalResource'), 'the server may read all they name');
}

/** Applications need no permission of their own, since the server reads their HelmReleases. */
function requiredReads(critical: CriticalResource): Permission[] {
  return referencesOf(critical)
    .filter(({ ref }) => ref.group !== APPS_GROUP)
    .map(({ ref }) => ({
      resource: { group: ref.group ?? '', plural: ref.resource },
      ...('name' in ref ? { verbs: ['get'], namespace: ref.namespace, name: ref.name } : { verbs: ['list'] }),
      purpose: `tell when the CriticalResource ${critical.metadata.name} may let a delete through`,
      optional: true,
    }));
}

function notReady({ metadata: { name }, status }: CriticalResource): Problem[] {
  const ready = findCondition({ status }, 'Ready');
  if (ready?.status === 'True') return [];
  const about = { status: 'warning', cause: 'invalid', subject: `CriticalResource ${name}` } as const;
  if (ready) return [{ ...about, message: `is not Ready: ${ready.message}`, cure: 'correct that, or release it' }];
  const message = 'has no status, so it may protect nothing';
  return [{ ...about, message, cure: 'run every replica with --critical-resources' }];
}
