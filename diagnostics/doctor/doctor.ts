import { setMaxListeners } from 'node:events';
import { HostFailure } from '../../client/errors.js';
import type { ReleaseFlags } from '../../registry/apps/definitions/release-settings.js';
import type { SpecPolicy } from '../../registry/apps/spec-rules.js';
import { readDefinitions } from '../cluster-reads.js';
import type { Features } from '../permissions.js';
import { CHECKS, runChecks } from './checks.js';
import type { DoctorContext } from './checks/context.js';
import type { Finding } from './checks/finding.js';
import { standaloneKinds } from './stores.js';

/** Runs every check from outside the server, for a server that would run with these flags. */
export async function diagnose(
  identities: Pick<DoctorContext, 'operator' | 'server' | 'account'>,
  flags: Features & ReleaseFlags & SpecPolicy,
): Promise<Finding[]> {
  const resolved = await readDefinitions(identities.operator, flags).catch((error: unknown) => {
    if (error instanceof HostFailure) return error;
    throw error;
  });
  const kinds = standaloneKinds(identities.server, resolved instanceof HostFailure ? [] : resolved.served, flags);
  // This signal never aborts: each check sets its own timeouts. All listen to it at once, which Node would warn of.
  const { signal } = new AbortController();
  setMaxListeners(0, signal);
  return runChecks(CHECKS, { ...identities, ...kinds, features: flags, resolved, signal });
}
