import { APPS_GROUP, APPS_VERSION } from '../../../apis/apps/release.js';
import { qualifiedName } from '../../../apis/meta/status.js';
import type { ResourceInfo } from '../../../apis/meta/types.js';
import { discoverTypes, type DiscoveredType } from '../../../client/discovery.js';
import { HostFailure } from '../../../client/errors.js';
import { applicationInfo } from '../../../registry/apps/info.js';
import { SUMMARY_INFO } from '../../../registry/apps/summaries/info.js';
import { OPTION_INFO } from '../../../registry/core/options/reader.js';
import { TAP_INFO } from '../../../registry/core/taps/info.js';
import { MODULE_VIEW } from '../../../registry/core/tenant-modules.js';
import { TENANT_NAMESPACE_INFO } from '../../../registry/core/tenant-namespaces/reader.js';
import { TENANT_SECRETS } from '../../../registry/core/tenant-secrets/strategy.js';
import { SECURITY_GROUPS } from '../../../registry/sdn/strategy.js';
import { readTimeout } from '../../cluster-reads.js';
import type { DoctorContext } from './context.js';
import { couldNotAsk, counted, problemsOrOk, type CheckResult, type Problem } from './finding.js';

/** The resources that no definition declares. A test compares them with the discovery of a running server. */
const FIXED_RESOURCES: readonly ResourceInfo[] = [
  SUMMARY_INFO,
  OPTION_INFO,
  TAP_INFO,
  MODULE_VIEW.info,
  TENANT_NAMESPACE_INFO,
  TENANT_SECRETS.info,
  SECURITY_GROUPS.info,
];

/**
 * Compares the discovery of whichever server answers for our groups, the Go server before a switch, with what we would
 * offer. A whole group or version that we lack is for the `apiservices` check to report.
 */
export async function checkResources(context: DoctorContext): Promise<CheckResult[]> {
  const { operator, features, definitions, resolved } = context;
  const ours = [...definitions.map(applicationInfo), ...FIXED_RESOURCES];
  // Without the definitions, every kind of application would seem to be missing.
  const groups = features.groups.filter((group) => group !== APPS_GROUP || !(resolved instanceof HostFailure));
  const offered: DiscoveredType[] = [];
  const problems: Problem[] = [];
  for (const group of groups) {
    const apiVersion = `${group}/${APPS_VERSION}`;
    try {
      offered.push(...(await discoverTypes(operator, apiVersion, readTimeout())));
    } catch (error) {
      problems.push(couldNotAsk(`discovery of ${apiVersion}`, error));
    }
  }
  for (const theirs of offered) {
    const own = ours.find((one) => qualifiedName(one) === qualifiedName(theirs));
    problems.push(...gaps(theirs, own));
  }
  const fine = offered.length ? 'cozy-apiserver offers each, with all of its verbs' : 'there is nothing to compare';
  return problemsOrOk(problems, `${counted(offered.length, 'resource')} of the running server`, fine);
}

function gaps(theirs: DiscoveredType, ours: ResourceInfo | undefined): Problem[] {
  const name = qualifiedName(theirs);
  if (!ours) return [notOffered(name, 'this resource')];
  const verbs = theirs.verbs.filter((verb) => !ours.verbs.some((own) => own === verb));
  const subresources = theirs.subresources.filter((one) => !ours.subresources?.some((own) => own.name === one));
  const lacking = [...verbs.map((verb) => `the verb ${verb}`), ...subresources.map((one) => `the subresource ${one}`)];
  return lacking.length ? [notOffered(name, lacking.join(', '))] : [];
}

function notOffered(subject: string, what: string): Problem {
  const message = `the running server offers ${what}, which cozy-apiserver does not`;
  const cure = 'switch only if no client needs that, or use a cozy-apiserver that offers it';
  return { status: 'warning', cause: 'absent', subject, message, cure };
}
