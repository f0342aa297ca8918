import { setMaxListeners } from 'node:events';
import { HELM_RELEASES } from '../../apis/helm/types.js';
import { HostFailure } from '../../client/errors.js';
import { HostResource } from '../../client/resource.js';
import type { ReleaseFlags } from '../../registry/apps/definitions/release-settings.js';
import { tenantQuota } from '../../registry/apps/kinds/tenant-quota.js';
import type { SpecPolicy } from '../../registry/apps/spec-rules.js';
import { standaloneStore, type StandaloneParts } from '../../registry/apps/standalone.js';
import { HostStorage } from '../../registry/generic/storage/host.js';
import { readDefinitions } from '../cluster-reads.js';
import type { Features } from '../permissions.js';
import { CHECKS, PREFLIGHT_CHECKS, runChecks } from './checks.js';
import { readValuesOnce, type CheckContext, type DoctorContext } from './checks/context.js';
import type { Finding } from './checks/finding.js';

/** Runs every check from outside the server, for a server that would run with these flags. */
export async function diagnose(
  identities: Pick<DoctorContext, 'operator' | 'server' | 'identity'>,
  flags: Features & ReleaseFlags & SpecPolicy,
): Promise<Finding[]> {
  const resolved = await readDefinitions(identities.operator, flags).catch((error: unknown) => {
    if (error instanceof HostFailure) return error;
    throw error;
  });
  const { server } = identities;
  const definitions = resolved instanceof HostFailure ? [] : resolved.served;
  // This signal never aborts: each check sets its own timeouts. All listen to it at once, which Node would warn of.
  const { signal } = new AbortController();
  setMaxListeners(0, signal);
  const readValues = readValuesOnce(server, signal);
  // Webhooks cannot be reached from outside the cluster, so these stores have no admission. A check covers its setup.
  const parts: StandaloneParts = {
    storage: new HostStorage(new HostResource(server, HELM_RELEASES)),
    readValues,
    quota: tenantQuota(server),
    policy: flags,
  };
  const writerOf: CheckContext['writerOf'] = (definition) => Promise.resolve(standaloneStore(definition, parts));
  const context = { ...identities, definitions, writerOf, readValues, features: flags, resolved, signal };
  const findings = await runChecks(PREFLIGHT_CHECKS, context);
  // One at a time, so that the scan of every application cannot make another check's read time out.
  for (const check of CHECKS) if (!check.preflight) findings.push(...(await runChecks([check], context)));
  return identities.identity.standing === 'refused' ? findings.flatMap(withoutCallersRights) : findings;
}

/** For checks that ran as a caller who is known not to be the server, and whose rights so say nothing of the server's. */
function withoutCallersRights(finding: Finding): Finding[] {
  const { check, cause, subject } = finding;
  if (check === 'permissions' || check === 'flow-control') return [];
  if (cause !== 'denied') return [finding];
  return [
    { check, status: 'warning', cause: 'unknown', subject, message: 'not checked, since you may not do that yourself' },
  ];
}
