import { APPS_GROUP } from '../../apis/apps/release.js';
import type { HostClient } from '../../client/client.js';
import { permissionsFor, type Features } from '../permissions.js';
import { checkDryRun, type Kinds } from './checks/dry-run.js';
import type { Finding } from './checks/finding.js';
import { accessFindings, reviewAccess, type AccessReview } from './checks/permissions.js';
import { checkTypes } from './checks/types.js';
import { checkValues } from './checks/values.js';

export interface PreflightResult {
  findings: Finding[];
  reviews: AccessReview[];
}

/** Whether the server can do its job. `host` speaks as the server's account. No check waits for another's success. */
export async function runPreflight(
  host: HostClient,
  features: Features,
  kinds: Kinds,
  signal: AbortSignal,
): Promise<PreflightResult> {
  const servesApps = features.groups.includes(APPS_GROUP);
  const [access, ...others] = await Promise.all([
    reviewAccess(host, permissionsFor(features), signal),
    checkTypes(host, features, signal),
    servesApps ? checkDryRun(kinds, signal) : [],
    servesApps ? checkValues(host, kinds.definitions, signal) : [],
  ]);
  return { findings: [...accessFindings(access), ...others.flat()], reviews: access.reviews };
}
