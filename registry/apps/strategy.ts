import {
  applicationKindOf,
  applicationNameOf,
  kindPartition,
  kindSelector,
  releaseNames,
} from '../../apis/apps/release.js';
import type { HelmRelease } from '../../apis/helm/types.js';
import { jsonEqual } from '../../apis/meta/json.js';
import { unavailable } from '../../apis/meta/status.js';
import type { KubeObject } from '../../apis/meta/types.js';
import { applyDefaults } from '../../openapi/defaults.js';
import { LAST_APPLIED } from '../generic/fieldmanager/last-applied.js';
import type { Strategy, Write } from '../generic/store/strategy.js';
import type { Definition } from './definitions/definition.js';
import { applicationInfo, applicationSchema } from './info.js';
import { rulesForKind } from './kinds/kind-rules.js';
import type { TenantQuota } from './kinds/tenant-quota.js';
import { toApplication, toRelease, type Application } from './mapping.js';
import { maxNameLength, validateApplicationName } from './names.js';
import { CALLER_PREFIX, validatePrefixedKeys } from './prefixed.js';
import { specOf, SpecRules, type SpecRulesParts } from './spec-rules.js';

export interface ApplicationParts extends SpecRulesParts {
  quota: TenantQuota;
}

/** One kind of application, stored as HelmReleases. */
export function applicationStrategy(definition: Definition, parts: ApplicationParts): Strategy<HelmRelease> {
  const { kind, prefix, schema } = definition;
  const info = applicationInfo(definition);
  const specRules = new SpecRules(definition, info, parts);
  return {
    info,
    partition: kindPartition(kind),
    hostSelector: kindSelector(kind),
    unreadableAnnotation: 'apps.cozystack.io/unreadable',
    backingName: (name) => prefix + name,
    fallbackName: (name) => releaseNames(name, prefix)[1],
    nameOf: (release) => applicationNameOf(release, prefix),
    owns: (release) => applicationKindOf(release) === kind,
    fromBacking: (release) => toApplication(definition, release),
    withDefaults: (object) => ({ ...object, spec: applyDefaults(schema, specOf(object)) }),

    bodySchema: applicationSchema(kind, { 'x-kubernetes-preserve-unknown-fields': true }),
    toApplied: (config) => ({ ...config, appVersion: undefined }),
    toStored(edit, context) {
      const object = specRules.toStored(edit, context);
      checkWritable(definition, object, edit.stored);
      return object;
    },
    maxNameLength: maxNameLength(definition),
    validateName: (name, namespace) => validateApplicationName(definition, name, namespace),
    prepare: (write, edit) => specRules.prepare(write, edit),
    validate: async (write) => [
      ...validatePrefixedKeys(write.object.metadata, ['labels', 'annotations', 'finalizers']),
      ...(await specRules.validate(write)),
    ],
    unownedPaths: (object) =>
      ((object as Application).status?.platformDefaults ?? []).map((path) => ['spec', ...path.split('.')]),
    toBacking: (object, current) => toRelease(definition, object, current),
    lastAppliedKey: CALLER_PREFIX + LAST_APPLIED,
    commit: rulesForKind(kind).sharesQuota
      ? (write: Write, send) => parts.quota.commit(info, prefix, write, send)
      : undefined,
    reword: (text) => text.replaceAll('spec.values', 'spec').replaceAll(CALLER_PREFIX, ''),
    explainClash(release) {
      const other = applicationKindOf(release);
      const holder = other ? `holds an application of kind ${other}` : 'belongs to something else';
      return `it would be stored as the HelmRelease "${release.metadata.name}", which ${holder}`;
    },
    deleteWarning: ({ spec }) =>
      spec?.suspend
        ? 'the release is suspended, so Flux will not uninstall it: its workloads will be left behind'
        : undefined,
  };
}

/** A delete must be able to finish, so the finalizers of a terminating application can be edited all the same. */
function checkWritable({ kind, faults, source }: Definition, object: KubeObject, stored: KubeObject | undefined): void {
  if (faults.length === 0 || (stored?.metadata.deletionTimestamp && jsonEqual(object['spec'], stored['spec']))) return;
  throw unavailable(
    `${kind} cannot be written until its ApplicationDefinition "${source.metadata.name}" is fixed: ${faults.join('; ')}`,
  );
}
