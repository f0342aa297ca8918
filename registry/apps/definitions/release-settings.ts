import { VALUES_SECRET, type ApplicationDefinition } from '../../../apis/cozystack/types.js';
import { formatDuration, parseDuration } from '../../../apis/meta/duration.js';
import { entriesOf, nonEmpty, objectAt, type Json, type JsonObject } from '../../../apis/meta/json.js';
import { parseKeys } from '../../../apis/meta/mistakes.js';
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
export function releaseSettings(source: ApplicationDefinition, flags: ReleaseFlags): JsonObject {
  const { metadata, spec } = source;
  const { annotations = {} } = metadata;
  const { waitStrategy, healthCheckExprs = [] } = spec?.release ?? {};
  const {
    bothTimeouts,
    upgradeTimeout = bothTimeouts,
    disableWait,
    serverSideApply,
  } = parseReleaseAnnotations(annotations);
  const strategy = { name: 'RetryOnFailure', retryInterval: formatDuration(flags.helmreleaseRetryInterval) };
  const waitName = waitStrategy || (healthCheckExprs.length ? 'poller' : undefined);
  return {
    chartRef: parseChartRef(source),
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

export function parseChartRef({ spec }: ApplicationDefinition): JsonObject {
  const { kind, name, namespace } = spec?.release?.chartRef ?? {};
  if (!kind || !name) throw new Error('spec.release.chartRef needs a kind and a name');
  return { kind, name, namespace: namespace || undefined };
}

interface AnnotatedSettings {
  bothTimeouts?: bigint;
  upgradeTimeout?: bigint;
  disableWait?: true;
  serverSideApply?: boolean;
}

/** Throws its mistakes, each placed at the key of its annotation. */
export function parseReleaseAnnotations(annotations: StringMap): AnnotatedSettings {
  const { installTimeout, upgradeTimeout, disableWait, serverSideApply } = RELEASE_ANNOTATIONS;
  const parsed = parseKeys({
    [installTimeout]: () => timeoutOf(annotations, installTimeout),
    [upgradeTimeout]: () => timeoutOf(annotations, upgradeTimeout),
    [disableWait]: () => booleanOf(annotations, disableWait),
    [serverSideApply]: () => booleanOf(annotations, serverSideApply),
  });
  return {
    bothTimeouts: parsed[installTimeout],
    upgradeTimeout: parsed[upgradeTimeout],
    disableWait: parsed[disableWait] || undefined,
    serverSideApply: parsed[serverSideApply],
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
