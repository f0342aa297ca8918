import { VALUES_SECRET, type ApplicationDefinition } from '../../../apis/cozystack/types.js';
import { formatDuration, parseDuration } from '../../../apis/meta/duration.js';
import { entriesOf, nonEmpty, objectAt, type Json, type JsonObject } from '../../../apis/meta/json.js';
import type { StringMap } from '../../../apis/meta/types.js';

/** The `--helmrelease-*` flags. Durations are in nanoseconds. */
export interface ReleaseFlags {
  helmreleaseInterval: bigint;
  helmreleaseRetryInterval: bigint;
  helmreleaseInstallTimeout: bigint;
  helmreleaseUpgradeTimeout: bigint;
  helmreleaseMaxHistory: number;
}

export const RELEASE_ANNOTATIONS = {
  installTimeout: 'release.cozystack.io/helm-install-timeout',
  upgradeTimeout: 'release.cozystack.io/helm-upgrade-timeout',
  disableWait: 'release.cozystack.io/helm-install-disable-wait',
  serverSideApply: 'release.cozystack.io/helm-server-side-apply',
} as const;

/** What Flux's CRD accepts, which is less than Go's syntax. */
const FLUX_DURATION = /^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$/;

/** Every field of a release's spec that this server sets, except `values`. One that must be absent is `undefined`. */
export function releaseSettings({ metadata, spec }: ApplicationDefinition, flags: ReleaseFlags): JsonObject {
  const { annotations = {} } = metadata;
  const { chartRef, waitStrategy, healthCheckExprs = [] } = spec?.release ?? {};
  if (!chartRef?.kind || !chartRef.name) throw new Error('spec.release.chartRef needs a kind and a name');

  const bothTimeouts = timeoutOf(annotations, RELEASE_ANNOTATIONS.installTimeout);
  const upgradeTimeout = timeoutOf(annotations, RELEASE_ANNOTATIONS.upgradeTimeout) ?? bothTimeouts;
  const disableWait = booleanOf(annotations, RELEASE_ANNOTATIONS.disableWait) || undefined;
  const serverSideApply = booleanOf(annotations, RELEASE_ANNOTATIONS.serverSideApply);
  const strategy = { name: 'RetryOnFailure', retryInterval: formatDuration(flags.helmreleaseRetryInterval) };
  const waitName = waitStrategy || (healthCheckExprs.length ? 'poller' : undefined);
  return {
    chartRef: { kind: chartRef.kind, name: chartRef.name, namespace: chartRef.namespace || undefined },
    interval: formatDuration(flags.helmreleaseInterval),
    maxHistory: flags.helmreleaseMaxHistory,
    install: {
      timeout: formatDuration(bothTimeouts ?? flags.helmreleaseInstallTimeout),
      strategy,
      disableWait,
      serverSideApply,
    },
    upgrade: {
      timeout: formatDuration(upgradeTimeout ?? flags.helmreleaseUpgradeTimeout),
      strategy,
      disableWait,
      serverSideApply: serverSideApply === undefined ? undefined : serverSideApply ? 'enabled' : 'disabled',
    },
    valuesFrom: [{ kind: 'Secret', name: VALUES_SECRET.name }],
    healthCheckExprs: nonEmpty(healthCheckExprs),
    waitStrategy: waitName === undefined ? undefined : { name: waitName },
  };
}

/** A live release's spec with our settings brought up to date. What others put beside them stays. */
export function refreshSettings(spec: JsonObject, settings: JsonObject): JsonObject {
  const action = (key: string): Json =>
    Object.fromEntries(entriesOf({ ...objectAt(spec, key), ...objectAt(settings, key) }));
  // The host refuses a release with both `chart` and `chartRef`.
  return { ...spec, ...settings, chart: undefined, install: action('install'), upgrade: action('upgrade') };
}

function timeoutOf(annotations: StringMap, key: string): bigint | undefined {
  const text = annotations[key];
  if (!text) return undefined;
  if (!FLUX_DURATION.test(text))
    throw new Error(`annotation ${key}: ${JSON.stringify(text)} is not a duration such as 15m`);
  return parseDuration(text) || undefined;
}

function booleanOf(annotations: StringMap, key: string): boolean | undefined {
  const text = annotations[key]?.trim().toLowerCase();
  if (!text) return undefined;
  if (text !== 'true' && text !== 'false')
    throw new Error(`annotation ${key}: ${JSON.stringify(text)} is not true or false`);
  return text === 'true';
}
