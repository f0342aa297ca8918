import { applicationKindOf, DEFAULT_HISTORY_LIMIT } from '../../apis/apps/release.js';
import type { HelmRelease } from '../../apis/helm/types.js';
import { jsonEqual } from '../../apis/meta/json.js';
import type { KubeObject, ResourceInfo } from '../../apis/meta/types.js';
import { CALLER_PREFIX, validatePrefixedKeys } from '../backing/prefixed-keys.js';
import type { Strategy, Wording, WriteRules } from '../generic/store/strategy.js';
import { refuseIfBroken, type Definition } from './definitions/definition.js';
import { SpecHistory } from './history/history.js';
import { applicationInfo, applicationSchema } from './info.js';
import type { TenantQuota } from './kinds/tenant-quota.js';
import { applicationMapping, type Application } from './mapping.js';
import { maxNameLength, validateApplicationName } from './names.js';
import { objectPath } from './platform-defaults/fields.js';
import { validateListedPaths } from './platform-defaults/record.js';
import { specRules, type SpecRulesParts } from './spec-rules.js';
import { defaultsSubresource } from './subresources/defaults.js';
import { historySubresource } from './subresources/history.js';
import { isScalable } from './subresources/scale-info.js';
import { SCALE } from './subresources/scale.js';

export interface ApplicationParts extends SpecRulesParts {
  /** Absent where there is no cluster whose tenants could share a quota. */
  quota?: TenantQuota;
  historyLimit?: number;
}

/** One kind of application, stored as HelmReleases. */
export function applicationStrategy(definition: Definition, parts: ApplicationParts): Strategy<HelmRelease> {
  const info = applicationInfo(definition);
  const history = new SpecHistory(definition.defaultRules, parts.historyLimit ?? DEFAULT_HISTORY_LIMIT);
  return {
    info,
    mapping: applicationMapping(definition),
    rules: writeRules(definition, info, parts),
    history,
    wording: WORDING,
    subresources: [
      defaultsSubresource(definition, info, parts.defaulter),
      historySubresource(info, history),
      ...(isScalable(definition.schema) ? [SCALE] : []),
    ],
  };
}

function writeRules(definition: Definition, info: ResourceInfo, parts: ApplicationParts): WriteRules {
  const { kind, prefix } = definition;
  const spec = specRules(definition, info, parts);
  const quota = definition.kindRules.sharesQuota ? parts.quota : undefined;
  return {
    bodySchema: applicationSchema(kind, { 'x-kubernetes-preserve-unknown-fields': true }),
    normalizeApplied: (config) => ({ ...config, appVersion: undefined }),
    toStored(edit, context) {
      const object = spec.toStored(edit, context);
      checkWritable(definition, object, edit.stored);
      return object;
    },
    maxNameLength: maxNameLength(definition),
    validateName: (name, namespace) => validateApplicationName(definition, name, namespace),
    prepare: spec.prepare,
    validate: async (write, edit) => [
      ...validatePrefixedKeys(write.object.metadata, ['labels', 'annotations', 'finalizers']),
      ...validateListedPaths(edit.status),
      ...(await spec.validate(write, edit)),
    ],
    defaultedPaths: ({ status }: Application) => (status?.platformDefaults ?? []).map(objectPath),
    commit: quota && ((write, send) => quota(info, prefix, write, send)),
  };
}

const WORDING: Wording<HelmRelease> = {
  refusal: (text) => text.replaceAll('spec.values', 'spec').replaceAll(CALLER_PREFIX, ''),
  nameClash(release) {
    const other = applicationKindOf(release);
    const holder = other ? `holds an application of kind ${other}` : 'belongs to something else';
    return `it would be stored as the HelmRelease "${release.metadata.name}", which ${holder}`;
  },
  deleteWarning: ({ spec }) =>
    spec?.suspend
      ? 'the release is suspended, so Flux will not uninstall it: its workloads will be left behind'
      : undefined,
};

/** A kind with a broken definition takes no writes, except to the metadata of an application that is being deleted. */
function checkWritable(definition: Definition, object: KubeObject, stored: KubeObject | undefined): void {
  if (!stored?.metadata.deletionTimestamp || !jsonEqual(object['spec'], stored['spec'])) {
    refuseIfBroken(definition, `${definition.kind} cannot be written`);
  }
}
