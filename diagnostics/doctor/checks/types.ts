import { APPS_GROUP } from '../../../apis/apps/release.js';
import { CORE_GROUP } from '../../../apis/core/types.js';
import { DEFINITIONS, WORKLOAD_MONITORS } from '../../../apis/cozystack/types.js';
import { HELM_RELEASES } from '../../../apis/helm/types.js';
import { qualifiedName } from '../../../apis/meta/status.js';
import { apiVersionOf, type ResourceType } from '../../../apis/meta/types.js';
import { CRITICAL_RESOURCES } from '../../../apis/protection/types.js';
import { CILIUM_POLICIES, SDN_GROUP } from '../../../apis/sdn/types.js';
import { POLICIES } from '../../../apiserver/admission/generic/types.js';
import { withTimeout } from '../../../client/concurrency/deadline.js';
import { discoverTypes } from '../../../client/discovery.js';
import { OPTION_SOURCES } from '../../../registry/core/options/sources.js';
import type { Features } from '../../permissions.js';
import type { CheckContext } from './context.js';
import { couldNotAsk, counted, problemsOrOk, severity, type CheckResult, type Problem } from './finding.js';

export const DISCOVERY_TIMEOUT_MS = 10_000;

interface Dependency {
  type: ResourceType;
  /** What goes wrong without the type. Completes "not installed, so ...". */
  effect?: string;
  /** In place of `effect`: the option whose choices are listed from the type. */
  option?: string;
  required?: boolean;
  /** For a type that no CRD brings. */
  cure?: string;
}

/** Checks that the cluster serves the types that the server reads. */
export async function checkTypes({ server, features, signal }: CheckContext): Promise<CheckResult[]> {
  const dependencies = dependenciesOf(features);
  const apiVersions = [...new Set(dependencies.map(({ type }) => apiVersionOf(type)))];
  const served: ResourceType[] = [];
  const unknown = new Map<string, Problem>();
  await Promise.all(
    apiVersions.map((apiVersion) =>
      withTimeout(signal, DISCOVERY_TIMEOUT_MS, (limit) => discoverTypes(server, apiVersion, limit)).then(
        (types) => served.push(...types),
        (error: unknown) => unknown.set(apiVersion, couldNotAsk(apiVersion, error)),
      ),
    ),
  );
  const absent = dependencies.filter(
    ({ type }) =>
      !unknown.has(apiVersionOf(type)) &&
      !served.some((one) => apiVersionOf(one) === apiVersionOf(type) && one.kind === type.kind),
  );
  const problems = [
    ...apiVersions.flatMap((apiVersion) => unknown.get(apiVersion) ?? []),
    ...notInstalledProblems(absent),
  ];
  return problemsOrOk(problems, counted(dependencies.length, 'type'), 'all installed');
}

function dependenciesOf({ groups, criticalResources }: Features): Dependency[] {
  const essential = { effect: 'the server stays unready', required: true };
  const all: Dependency[] = [DEFINITIONS, HELM_RELEASES].map((type) => ({ type, ...essential }));
  all.push({ type: POLICIES, ...essential, cure: 'use Kubernetes 1.30 or later, which serves it in the version v1' });
  if (groups.includes(APPS_GROUP)) all.push({ type: WORKLOAD_MONITORS, effect: 'WorkloadsReady is not shown' });
  if (groups.includes(SDN_GROUP)) all.push({ type: CILIUM_POLICIES, effect: 'there are no securitygroups' });
  if (criticalResources) all.push({ type: CRITICAL_RESOURCES, effect: '--critical-resources protects nothing' });
  for (const { name, listings } of groups.includes(CORE_GROUP) ? OPTION_SOURCES : []) {
    // What came with a later Cozystack is optional even there.
    for (const { type } of listings.filter(({ since }) => !since)) {
      const isOurs = groups.includes(type.group);
      if (!isOurs && !all.some((one) => one.type === type)) all.push({ type, option: name });
    }
  }
  return all;
}

/** Few clusters have every type that options are listed from, so the missing ones share one warning. */
function notInstalledProblems(absent: readonly Dependency[]): Problem[] {
  const problems = absent.filter(({ option }) => !option).map(notInstalled);
  const sources = absent.filter(({ option }) => option).map(({ option, type }) => `${option} (${qualifiedName(type)})`);
  if (sources.length === 0) return problems;
  const message = `not installed, so forms do not offer ${sources.join(', ')}`;
  const cure = 'install their CRDs, if you need them';
  return [...problems, { status: 'warning', cause: 'absent', subject: 'sources of options', message, cure }];
}

function notInstalled({ type, effect, required = false, cure }: Dependency): Problem {
  return {
    status: severity(required),
    cause: 'absent',
    subject: qualifiedName(type),
    message: `not installed, so ${effect}`,
    cure: cure ?? `install its CRD, with the version ${type.version}${required ? '' : ', if you need that'}`,
  };
}
