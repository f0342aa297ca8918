import { applicationKindOf, applicationNameOf } from '../../../apis/apps/release.js';
import { HELM_RELEASES } from '../../../apis/helm/types.js';
import { formatAge } from '../../../apis/meta/duration.js';
import { qualifiedName } from '../../../apis/meta/status.js';
import { objectKey, type KubeObject, type ResourceType } from '../../../apis/meta/types.js';
import { CILIUM_POLICIES } from '../../../apis/sdn/types.js';
import { HostError } from '../../../client/errors.js';
import { listObjects } from '../../../client/pager.js';
import { HostResource } from '../../../client/resource.js';
import type { Definition } from '../../../registry/apps/definitions/definition.js';
import { tenantOfNamespace } from '../../../registry/apps/kinds/tenant.js';
import { CALLER_PREFIX } from '../../../registry/backing/prefixed-keys.js';
import { formatNames } from '../../../registry/protection/format-names.js';
import { SECURITY_GROUPS } from '../../../registry/sdn/strategy.js';
import { applicationReleases } from '../../cluster-reads.js';
import { shellWord } from '../../shell-word.js';
import type { DoctorContext } from './context.js';
import { couldNotAsk, problemsOrOk, type CheckResult, type Problem } from './finding.js';

/** Twice the time that Flux gives an uninstall by default, for which a finalizer's controller may be waiting. */
const LONG_MINUTES = 10;

/**
 * Lists the applications and SecurityGroups that a caller's finalizer has held for long. Flux's and the collector's are
 * left to them.
 */
export async function checkFinalizers({ operator, definitions, features }: DoctorContext): Promise<CheckResult[]> {
  const problems: Problem[] = [];
  try {
    for await (const release of applicationReleases(operator, '', { metadataOnly: true })) {
      problems.push(...heldProblems(HELM_RELEASES, release, subjectOf(release, definitions)));
    }
    const { info, mapping } = SECURITY_GROUPS;
    const selection = { labelSelector: mapping.labelSelector, metadataOnly: true };
    const policies = listObjects(new HostResource(operator, CILIUM_POLICIES), selection);
    for await (const policy of features.groups.includes(info.group) ? policies : []) {
      problems.push(...heldProblems(CILIUM_POLICIES, policy, `${info.kind} ${objectKey(policy.metadata)}`));
    }
  } catch (error) {
    // Where a type is not installed, nothing is stored in it.
    if (!(error instanceof HostError && error.isMissingType)) problems.push(couldNotAsk('deleted applications', error));
  }
  const fine = `no caller's finalizer has held one for ${LONG_MINUTES} minutes`;
  return problemsOrOk(problems, 'deleted applications', fine);
}

function heldProblems(type: ResourceType, backing: KubeObject, subject: string): Problem[] {
  const { deletionTimestamp, finalizers = [] } = backing.metadata;
  const heldMs = deletionTimestamp ? Date.now() - Date.parse(deletionTimestamp) : 0;
  const holding = finalizers.filter(isCallers).map((one) => one.slice(CALLER_PREFIX.length));
  if (heldMs < LONG_MINUTES * 60_000 || holding.length === 0) return [];
  const message =
    `was deleted ${formatAge(heldMs)} ago, and is still held by ${formatNames(holding)}, which blocks the ` +
    `removal of ${blockedBy(backing)}; free it if no controller will, which skips that controller's cleanup`;
  return [{ status: 'warning', cause: 'invalid', subject, message, cure: commandToFree(type, backing) }];
}

function isCallers(finalizer: string): boolean {
  return finalizer.startsWith(CALLER_PREFIX);
}

function subjectOf(release: KubeObject, definitions: readonly Definition[]): string {
  const definition = definitions.find(({ kind }) => kind === applicationKindOf(release));
  if (!definition) return `${HELM_RELEASES.kind} ${objectKey(release.metadata)}`;
  const name = applicationNameOf(release, definition.prefix);
  return `${definition.kind} ${objectKey({ ...release.metadata, name })}`;
}

function blockedBy({ metadata: { namespace = '' } }: KubeObject): string {
  const tenant = tenantOfNamespace(namespace);
  return tenant ? `its namespace and of the Tenant ${objectKey(tenant)}` : 'its namespace';
}

/**
 * Patches the backing object, since the Go server does not show finalizers, and a kind may have lost its definition. A JSON
 * patch removes by index, so it goes from the last to the first, and its tests stop it if the object has changed.
 */
function commandToFree(type: ResourceType, { metadata }: KubeObject): string {
  const { namespace = '', name = '', uid, finalizers = [] } = metadata;
  const removals = [...finalizers.entries()].reverse().flatMap(([index, value]) => {
    const path = `/metadata/finalizers/${index}`;
    return isCallers(value)
      ? [
          { op: 'test', path, value },
          { op: 'remove', path },
        ]
      : [];
  });
  const patch = JSON.stringify([{ op: 'test', path: '/metadata/uid', value: uid }, ...removals]);
  const words = ['kubectl', '-n', namespace, 'patch', qualifiedName(type), name, '--type', 'json', '-p', patch];
  return words.map(shellWord).join(' ');
}
