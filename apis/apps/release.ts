import type { HelmRelease } from '../helm/types.js';
import { resourceType, type KubeObject, type StringMap } from '../meta/types.js';

export const APPS_GROUP = 'apps.cozystack.io';
export const APPS_VERSION = 'v1alpha1';
export const DEFAULTS_SUBRESOURCE = 'defaults';
export const HISTORY_SUBRESOURCE = 'history';
export const SCALE_SUBRESOURCE = 'scale';

/** The one resource of the group that no definition declares. */
export const APPLICATION_SUMMARIES = resourceType(
  `${APPS_GROUP}/${APPS_VERSION}`,
  'ApplicationSummary',
  'applicationsummaries',
  'namespaced',
);

/** How many revisions of a spec are kept, unless `--history-limit` says otherwise. */
export const DEFAULT_HISTORY_LIMIT = 10;

export const GROUP_LABEL = 'apps.cozystack.io/application.group';
export const KIND_LABEL = 'apps.cozystack.io/application.kind';
export const NAME_LABEL = 'apps.cozystack.io/application.name';

export function identityLabels(kind: string, name: string): StringMap {
  return { [GROUP_LABEL]: APPS_GROUP, [KIND_LABEL]: kind, [NAME_LABEL]: name };
}

/** The kind comes from the labels. A name cannot tell, since one kind's prefix may start with another's. */
export function applicationKindOf({ metadata: { labels } }: KubeObject): string | undefined {
  return labels?.[GROUP_LABEL] === APPS_GROUP ? labels[KIND_LABEL] : undefined;
}

export function kindSelector(kind: string): string {
  return `${GROUP_LABEL}=${APPS_GROUP},${KIND_LABEL}=${kind}`;
}

/** The watch cache files a release under its kind's label selector. */
export function applicationPartitions(release: HelmRelease): string[] {
  const kind = applicationKindOf(release);
  return kind === undefined ? [] : [kindSelector(kind)];
}

/** The release's name without its kind's prefix, or the whole name if it has no such prefix. */
export function applicationNameOf({ metadata: { name = '' } }: KubeObject, prefix: string): string {
  return name.startsWith(prefix) && name !== prefix ? name.slice(prefix.length) : name;
}

/** The names that an application's release may have, the usual one first. */
export function releaseNames(name: string, prefix: string): string[] {
  const keepsWholeName = prefix !== '' && applicationNameOf({ metadata: { name } }, prefix) === name;
  return keepsWholeName ? [prefix + name, name] : [prefix + name];
}

/** Whether a chart or a Flux Kustomization writes the release, and so decides its settings. */
export function isManagedElsewhere(release: HelmRelease): boolean {
  const { labels = {}, annotations = {} } = release.metadata;
  return (
    labels['app.kubernetes.io/managed-by'] === 'Helm' ||
    'meta.helm.sh/release-name' in annotations ||
    isFromAnotherRelease(release) ||
    'kustomize.toolkit.fluxcd.io/name' in labels
  );
}

/** Flux labels an object with the release that installed it. A restore may label a release with its own name. */
function isFromAnotherRelease({ metadata: { name, namespace, labels = {} } }: HelmRelease): boolean {
  const parentName = labels['helm.toolkit.fluxcd.io/name'];
  const parentNamespace = labels['helm.toolkit.fluxcd.io/namespace'] ?? namespace;
  return parentName !== undefined && (parentName !== name || parentNamespace !== namespace);
}
