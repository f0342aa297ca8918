/** How Taps are made from PackageSources, sources and definitions. */
import {
  hasTapMarker,
  OCI_REPOSITORIES,
  type OciRepository,
  type PackageSource,
  type Tap,
  type TapPackage,
} from '../../../apis/core/taps.js';
import type { ApplicationDefinition } from '../../../apis/cozystack/types.js';
import { nonEmpty } from '../../../apis/meta/json.js';
import { apiVersionOf, findCondition, type KubeObject } from '../../../apis/meta/types.js';
import { revisionOf } from '../../../client/list-watch.js';
import { TAP_INFO } from './info.js';
import { pendingMessage, redacted } from './messages.js';

export interface TapParts {
  packageSources: readonly PackageSource[];
  sources: readonly OciRepository[];
  definitions: readonly ApplicationDefinition[];
}

/** A Tap, and the object that it stands for. A pending one has no PackageSource. */
export type BackedTap = { tap: Tap } & (
  { packageSource: PackageSource; source?: undefined } | { packageSource?: undefined; source: OciRepository }
);

/** By name, in the order of the names. */
export function tapsOf({ packageSources, sources, definitions }: TapParts): Map<string, BackedTap> {
  const byArtifact = new Map(definitions.map((one) => [one.spec?.release?.chartRef?.name, one]));
  const named = new Set(packageSources.map(sourceNameOf));
  const taps = new Map<string, BackedTap>();
  for (const source of sources) {
    const { name = '' } = source.metadata;
    if (!named.has(name)) taps.set(name, { tap: pendingTap(source, pendingMessage(source)), source });
  }
  // A PackageSource takes its name from a pending Tap.
  for (const packageSource of packageSources) {
    const source = sources.find(({ metadata }) => metadata.name === sourceNameOf(packageSource));
    taps.set(packageSource.metadata.name ?? '', { tap: tapOf(packageSource, source, byArtifact), packageSource });
  }
  return new Map([...taps].sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** The name of the OCIRepository that a PackageSource comes from, if it comes from one. */
export function sourceNameOf({ spec }: PackageSource): string | undefined {
  return spec?.sourceRef?.kind === OCI_REPOSITORIES.kind ? spec.sourceRef.name : undefined;
}

export function pendingTap(source: OciRepository, message: string): Tap {
  const { name } = source.metadata;
  return tapWith(name, [source], { source: { kind: OCI_REPOSITORIES.kind, name }, community: true, message });
}

function tapOf(
  packageSource: PackageSource,
  source: OciRepository | undefined,
  byArtifact: ReadonlyMap<string | undefined, ApplicationDefinition>,
): Tap {
  const { name } = packageSource.metadata;
  const { sourceRef, variants = [] } = packageSource.spec ?? {};
  const packages = new Map<ApplicationDefinition, TapPackage>();
  for (const variant of variants) {
    for (const component of variant.components ?? []) {
      const definition = byArtifact.get([name, variant.name, component.name].join('-').replaceAll('.', '-'));
      if (!definition || packages.has(definition)) continue;
      packages.set(definition, packageOf(definition, component.name, component.install?.privileged));
    }
  }
  const ready = findCondition(packageSource, 'Ready');
  return tapWith(name, [packageSource, ...packages.keys()], {
    source: sourceRef && { kind: sourceRef.kind || undefined, name: sourceRef.name || undefined },
    community: hasTapMarker(packageSource) || undefined,
    ready: ready?.status === 'True' || undefined,
    message: ready?.message ? redacted(ready.message, source) : undefined,
    packages: nonEmpty([...packages.values()].sort((a, b) => (a.name < b.name ? -1 : 1))),
  });
}

function packageOf({ metadata, spec }: ApplicationDefinition, component?: string, privileged?: boolean): TapPackage {
  const { description, category, tags, icon } = spec?.dashboard ?? {};
  return {
    name: metadata.name ?? '',
    kind: spec?.application?.kind || undefined,
    component: component || undefined,
    description: description || undefined,
    category: category || undefined,
    tags: nonEmpty(tags),
    icon: icon || undefined,
    privileged: privileged || undefined,
  };
}

/** It has the version of its newest part: client-go tells its handlers of no update that keeps the version. */
function tapWith(name: string | undefined, parts: readonly KubeObject[], spec: Tap['spec']): Tap {
  const resourceVersion = String(Math.max(...parts.map((part) => revisionOf(part) || 0)));
  return { apiVersion: apiVersionOf(TAP_INFO), kind: TAP_INFO.kind, metadata: { name, resourceVersion }, spec };
}
