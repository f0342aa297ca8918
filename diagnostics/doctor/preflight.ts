import { APPS_GROUP } from '../application/release.js';
import type { HostClient } from '../host/client.js';
import { permissionsFor, type Features } from '../permissions.js';
import { accessFindings, reviewAccess, type Review } from './access.js';
import { checkDryRun, type Kinds } from './dry-run.js';
import type { Finding } from './finding.js';
import { checkTypes } from './types.js';
import { checkValues } from './values.js';

export interface PreflightResult {
  findings: Finding[];
  reviews: Review[];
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
