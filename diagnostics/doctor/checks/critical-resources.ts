import { APPS_GROUP } from '../../../apis/apps/release.js';
import { findCondition } from '../../../apis/meta/types.js';
import { CRITICAL_RESOURCES, inForce, type CriticalResource } from '../../../apis/protection/types.js';
import type { HostClient } from '../../../client/client.js';
import { HostError } from '../../../client/errors.js';
import { referencesOf } from '../../../registry/protection/critical/validation.js';
import { listAll, readTimeout } from '../../cluster-reads.js';
import type { Permission } from '../../permissions.js';
import { couldNotAsk, counted, problemsOrOk, type Finding, type Problem } from './finding.js';
import { accessProblems, reviewAccess } from './permissions.js';

const CHECK = 'critical-resources';

/** Only ever a warning: what the server cannot read it takes to exist, so it errs towards keeping. */
export async function checkCriticalResources(operator: HostClient, server: HostClient): Promise<Finding[]> {
  let criticals: CriticalResource[];
  try {
    criticals = (await listAll<CriticalResource>(operator, CRITICAL_RESOURCES)).filter(inForce);
  } catch (error) {
    // The check of the types reports that.
    if (error instanceof HostError && error.isMissingType) return [];
    return [{ check: CHECK, ...couldNotAsk('CriticalResources', error) }];
  }
  const access = await reviewAccess(server, criticals.flatMap(readsFor), readTimeout());
  const problems = [...accessProblems(access), ...criticals.flatMap(notReady)];
  return problemsOrOk(
    CHECK,
    problems,
    counted(criticals.length, 'CriticalResource'),
    'the server may read all they name',
  );
}

/** Applications are read from their releases. */
function readsFor(critical: CriticalResource): Permission[] {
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
