import type { Json, JsonObject } from '../../apis/json.js';
import type { Condition, KubeObject, StringMap } from '../../apis/meta.js';

export const APPS_GROUP = 'apps.cozystack.io';
export const APPS_VERSION = 'v1alpha1';

export const GROUP_LABEL = 'apps.cozystack.io/application.group';
export const KIND_LABEL = 'apps.cozystack.io/application.kind';
export const NAME_LABEL = 'apps.cozystack.io/application.name';

/** The fields of Flux's HelmRelease that we read. All others pass through. */
export type HelmRelease = KubeObject & {
  spec?: JsonObject & { values?: Json; suspend?: boolean };
  status?: { observedGeneration?: number; lastAttemptedRevision?: string; conditions?: Condition[] };
};

export function identityLabels(kind: string, name: string): StringMap {
  return { [GROUP_LABEL]: APPS_GROUP, [KIND_LABEL]: kind, [NAME_LABEL]: name };
}

/** Labels alone tell which kind of application an object belongs to, since prefixes overlap. */
export function applicationKindOf({ metadata: { labels } }: KubeObject): string | undefined {
  return labels?.[GROUP_LABEL] === APPS_GROUP ? labels[KIND_LABEL] : undefined;
}

export function kindSelector(kind: string): string {
  return `${GROUP_LABEL}=${APPS_GROUP},${KIND_LABEL}=${kind}`;
}

/** The watch cache's partition for a kind. */
export function kindPartition(kind: string): string {
  return `${APPS_GROUP}/${kind}`;
}

export function applicationPartitions(release: HelmRelease): string[] {
  const kind = applicationKindOf(release);
  return kind === undefined ? [] : [kindPartition(kind)];
}

/** A release that lacks its kind's prefix keeps its whole name. */
export function applicationNameOf({ metadata: { name = '' } }: KubeObject, prefix: string): string {
  return name.startsWith(prefix) && name !== prefix ? name.slice(prefix.length) : name;
}

/** Whether a chart or a Flux Kustomization writes the release, and so decides its settings. */
export function isManagedElsewhere({ metadata: { labels = {}, annotations = {} } }: HelmRelease): boolean {
  return (
    labels['app.kubernetes.io/managed-by'] === 'Helm' ||
    'meta.helm.sh/release-name' in annotations ||
    'helm.toolkit.fluxcd.io/name' in labels ||
    'kustomize.toolkit.fluxcd.io/name' in labels
  );
}

/** Flux's `Ready` and `Released`, in the release's order. */
export function releaseConditions(release: HelmRelease): Condition[] {
  return (release.status?.conditions ?? []).filter(({ type }) => type === 'Ready' || type === 'Released');
}
