import {
  applicationNameOf,
  APPS_GROUP,
  APPS_VERSION,
  identityLabels,
  isManagedElsewhere,
  kindSelector,
  releaseNames,
} from '../../apis/apps/release.js';
import { callersValues, isReserved } from '../../apis/apps/values.js';
import { HELM_RELEASES, RECONCILE_ANNOTATIONS, type HelmRelease } from '../../apis/helm/types.js';
import { entriesOf, isObject, jsonEqual, nonEmpty, type Json, type JsonObject } from '../../apis/meta/json.js';
import { apiVersionOf, type KubeObject, type StringMap } from '../../apis/meta/types.js';
import { applyDefaults } from '../../openapi/defaulting/defaults.js';
import {
  CALLER_PREFIX,
  callersEntries,
  callersFinalizers,
  withCallersEntries,
  withCallersFinalizers,
} from '../backing/prefixed-keys.js';
import { RECORD_FORMAT, RECORD_PREFIX } from '../backing/records.js';
import { LAST_APPLIED } from '../generic/fieldmanager/last-applied.js';
import type { Mapping } from '../generic/store/strategy.js';
import type { Definition } from './definitions/definition.js';
import { refreshSettings } from './definitions/release-settings.js';
import { HISTORY_RECORD } from './history/record.js';
import { platformPathsOf, withPlatformRecords } from './platform-defaults/record.js';
import { fluxStatus, type FluxStatus } from './status/flux.js';
import { readObserved, workloadsCondition } from './status/record.js';

type ApplicationStatus = Partial<FluxStatus> & {
  platformDefaults?: string[];
  namespace?: string;
  externalIPsCount?: number;
};

export type Application = KubeObject & { spec?: JsonObject; status?: ApplicationStatus };

const GENERATE_NAME_RECORD = `${RECORD_PREFIX}generate-name`;

export function applicationMapping(definition: Definition): Mapping<HelmRelease> {
  const { kind, prefix, schema } = definition;
  return {
    backingType: HELM_RELEASES,
    labelSelector: kindSelector(kind),
    records: { ...RECORD_FORMAT, lastAppliedKey: CALLER_PREFIX + LAST_APPLIED, historyKey: HISTORY_RECORD },
    backingName: (name) => prefix + name,
    fallbackName: (name) => releaseNames(name, prefix)[1],
    nameOf: (release) => applicationNameOf(release, prefix),
    fromBacking: (release) => toApplication(definition, release),
    withDefaults: (object: Application) => ({ ...object, spec: applyDefaults(schema, object.spec) }),
    toBacking: (object, current, edit) => toRelease(definition, object, current, edit?.restored?.guessed),
  };
}

/** The application as it is stored: a pure function of the release and the definition. */
export function toApplication(definition: Definition, release: HelmRelease): Application {
  const { metadata } = release;
  const name = applicationNameOf(release, definition.prefix);
  return {
    apiVersion: `${APPS_GROUP}/${APPS_VERSION}`,
    kind: definition.kind,
    metadata: {
      name,
      generateName: metadata.annotations?.[GENERATE_NAME_RECORD],
      namespace: metadata.namespace,
      uid: metadata.uid,
      resourceVersion: metadata.resourceVersion,
      generation: metadata.generation,
      creationTimestamp: metadata.creationTimestamp,
      deletionTimestamp: metadata.deletionTimestamp,
      deletionGracePeriodSeconds: metadata.deletionGracePeriodSeconds,
      labels: callersEntries(metadata.labels),
      annotations: callersEntries(metadata.annotations),
      ownerReferences: metadata.ownerReferences,
      finalizers: callersFinalizers(metadata.finalizers),
    },
    spec: callersValues(release),
    status: statusOf(definition, release, name),
  };
}

function statusOf({ kindRules, defaultRules }: Definition, release: HelmRelease, name: string): ApplicationStatus {
  const { workloads, externalIPsCount } = readObserved(release);
  const flux = fluxStatus(release);
  const conditions = workloads ? [...flux.conditions, workloadsCondition(workloads, release)] : flux.conditions;
  const namespace = kindRules.ownNamespace?.(name, release.metadata.namespace ?? '');
  return {
    ...flux,
    conditions: nonEmpty(conditions),
    platformDefaults: nonEmpty(platformPathsOf(release, defaultRules)),
    namespace,
    externalIPsCount: namespace ? externalIPsCount : undefined,
  };
}

/** `current` with what the application owns changed, and all else as it is; or a new release. */
function toRelease(
  definition: Definition,
  application: Application,
  current: HelmRelease | undefined,
  guessed?: readonly string[],
): HelmRelease {
  const { name = '', namespace, labels, annotations, finalizers, ownerReferences, generateName } = application.metadata;
  const base: HelmRelease = current ?? {
    apiVersion: apiVersionOf(HELM_RELEASES),
    kind: HELM_RELEASES.kind,
    metadata: {
      name: definition.prefix + name,
      namespace,
      annotations: generateName ? { [GENERATE_NAME_RECORD]: generateName } : {},
    },
  };
  const specChanged = !current || !jsonEqual(application.spec ?? {}, callersValues(current) ?? {});
  const refresh = specChanged && !isManagedElsewhere(base);
  // A controller moves releases between shards by their label, so live labels beat the definition's.
  const baseLabels = refresh
    ? { ...definition.releaseLabels, ...base.metadata.labels, ...identityLabels(definition.kind, name) }
    : base.metadata.labels;
  const settings = refresh ? refreshSettings(base.spec ?? {}, definition.releaseSettings) : base.spec;
  const release: HelmRelease = {
    ...base,
    metadata: {
      ...base.metadata,
      labels: withCallersEntries(baseLabels, labels),
      annotations: withCallersEntries(withReconcileRequests(base.metadata.annotations, annotations), annotations),
      ownerReferences: nonEmpty(ownerReferences),
      finalizers: withCallersFinalizers(base.metadata.finalizers, finalizers),
    },
    spec: specChanged ? { ...settings, values: withReservedValues(application.spec, base) } : base.spec,
  };
  const paths = application.status?.platformDefaults ?? [];
  const before = current && { release: current, paths: platformPathsOf(current, definition.defaultRules) };
  return !specChanged && jsonEqual(paths, before?.paths)
    ? release
    : withPlatformRecords(release, paths, before, guessed);
}

/**
 * Passes each of the caller's requests to Flux on when its value changes. Passing on an unchanged one would overwrite an
 * operator's later request, and Flux would take that for a new one.
 */
function withReconcileRequests(stored: StringMap | undefined, callers: StringMap | undefined): StringMap | undefined {
  const changed = Object.values(RECONCILE_ANNOTATIONS).flatMap((key) => {
    const value = callers?.[key];
    return value && value !== stored?.[CALLER_PREFIX + key] ? [[key, value] as const] : [];
  });
  return changed.length ? { ...stored, ...Object.fromEntries(changed) } : stored;
}

function withReservedValues(spec: JsonObject | undefined, current: HelmRelease): Json | undefined {
  const stored = current.spec?.values;
  const reserved = isObject(stored) ? entriesOf(stored).filter(([key]) => isReserved(key)) : [];
  return reserved.length ? { ...spec, ...Object.fromEntries(reserved) } : spec;
}
