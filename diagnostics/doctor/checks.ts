import { APPS_GROUP } from '../../apis/apps/release.js';
import type { Features } from '../permissions.js';
import { checkAccount } from './checks/account.js';
import { checkAdmission } from './checks/admission.js';
import { checkApiServices } from './checks/api-services.js';
import { checkApplications } from './checks/applications.js';
import type { CheckContext, DoctorContext } from './checks/context.js';
import { checkCozystack } from './checks/cozystack/check.js';
import { checkCriticalResources } from './checks/critical-resources.js';
import { checkDefinitions } from './checks/definitions.js';
import { checkDeployment } from './checks/deployment.js';
import { checkDryRun } from './checks/dry-run.js';
import { checkFinalizers } from './checks/finalizers.js';
import type { CheckResult, Finding } from './checks/finding.js';
import { checkFlowControl } from './checks/flow-control.js';
import { checkPermissions } from './checks/permissions.js';
import { checkPoolDefaults } from './checks/pool-defaults.js';
import { checkResources } from './checks/resources.js';
import { checkTypes } from './checks/types.js';
import { checkValues } from './checks/values/check.js';

interface Check<Context> {
  name: string;
  /** Reports a failed call to the cluster with `couldNotAsk`. Throws only for a bug. */
  run: (context: Context) => CheckResult[] | Promise<CheckResult[]>;
  /** Skips the check unless the server runs with these flags. */
  when?: (features: Features) => boolean;
}

/**
 * `preflight` says whether the server runs the check too. If so, the check can use only what a server has, and must
 * read no tenant's objects. `seldom` leaves it out of most runs, for a check that takes many calls and rarely changes.
 */
type Row = (Check<CheckContext> & { preflight: true; seldom?: true }) | (Check<DoctorContext> & { preflight: false });

const servesApps = ({ groups }: Features): boolean => groups.includes(APPS_GROUP);
const protectsCritical = ({ criticalResources }: Features): boolean => criticalResources;

/** Every check of `doctor`, in the order of its report. To add one, write a file in `checks/` and a row here. */
export const CHECKS: readonly Row[] = [
  { name: 'permissions', preflight: true, run: checkPermissions },
  { name: 'types', preflight: true, seldom: true, run: checkTypes },
  { name: 'dry-run', preflight: true, seldom: true, run: checkDryRun, when: servesApps },
  { name: 'values', preflight: true, run: checkValues, when: servesApps },
  { name: 'flow-control', preflight: true, seldom: true, run: checkFlowControl },
  { name: 'account', preflight: false, run: checkAccount },
  { name: 'cozystack', preflight: false, run: checkCozystack },
  { name: 'resources', preflight: false, run: checkResources },
  { name: 'apiservices', preflight: false, run: checkApiServices },
  { name: 'deployment', preflight: false, run: checkDeployment },
  { name: 'admission', preflight: false, run: checkAdmission },
  { name: 'critical-resources', preflight: false, run: checkCriticalResources, when: protectsCritical },
  { name: 'definitions', preflight: false, run: checkDefinitions },
  { name: 'pool-defaults', preflight: false, run: checkPoolDefaults, when: servesApps },
  { name: 'applications', preflight: false, run: checkApplications, when: servesApps },
  { name: 'finalizers', preflight: false, run: checkFinalizers, when: servesApps },
];

export const PREFLIGHT_CHECKS = CHECKS.filter((check) => check.preflight);

/** Runs these checks at the same time, since none depends on another's result. */
export async function runChecks<C extends CheckContext>(checks: readonly Check<C>[], context: C): Promise<Finding[]> {
  const findings = checks
    .filter(({ when }) => when?.(context.features) ?? true)
    .map(async ({ name, run }) => (await run(context)).map((result) => ({ check: name, ...result })));
  return (await Promise.all(findings)).flat();
}
