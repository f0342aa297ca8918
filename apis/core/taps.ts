import { resourceType, type Condition, type KubeObject } from '../meta/types.js';

export const PACKAGE_SOURCES = resourceType('cozystack.io/v1alpha1', 'PackageSource', 'packagesources', 'cluster');
export const PACKAGES = resourceType('cozystack.io/v1alpha1', 'Package', 'packages', 'cluster');
export const OCI_REPOSITORIES = resourceType(
  'source.toolkit.fluxcd.io/v1',
  'OCIRepository',
  'ocirepositories',
  'namespaced',
);

/** Holds the sources of Taps. A source is an OCIRepository with the marker. */
export const SOURCE_NAMESPACE = 'cozy-system';

/** The label of everything that a create of a Tap has brought into the cluster. Its value is `true`. */
export const TAP_MARKER = 'apps.cozystack.io/marketplace-tap';

export const TAP_ANNOTATIONS = {
  /** On a source: its own name. */
  name: 'apps.cozystack.io/tap-name',
  /** On a source: why the operator could make no PackageSources of it. */
  error: 'apps.cozystack.io/tap-error',
  /** On a source: the revision that the operator has made PackageSources of. */
  materializedRevision: 'apps.cozystack.io/materialized-revision',
  /** On a source: the digest to which the operator has pinned its tag. */
  pinnedDigest: 'apps.cozystack.io/tap-pinned-digest',
  /** On a Package: the source for which the operator created it. */
  source: 'apps.cozystack.io/tap-source',
} as const;

export type TapPackage = {
  name: string;
  kind?: string;
  component?: string;
  description?: string;
  category?: string;
  tags?: string[];
  icon?: string;
  privileged?: true;
};

/** The fields of a Tap's spec that a create reads, and that no answer holds. */
export type TapInput = {
  url?: string;
  tag?: string;
  secretRef?: string;
  verify?: { provider?: string; issuer?: string; subject?: string };
};

export type Tap = KubeObject & {
  spec?: TapInput & {
    source?: { kind?: string; name?: string };
    community?: true;
    ready?: true;
    message?: string;
    packages?: TapPackage[];
  };
};

export type PackageSource = KubeObject & {
  spec?: {
    sourceRef?: { kind?: string; name?: string; namespace?: string };
    variants?: { name?: string; components?: { name?: string; install?: { privileged?: boolean } }[] }[];
  };
  status?: { conditions?: Condition[] };
};

export type Package = KubeObject & { spec?: { variant?: string } };

export type OciRepository = KubeObject & {
  spec?: {
    url?: string;
    interval?: string;
    ref?: { tag?: string; digest?: string };
    secretRef?: { name?: string };
    verify?: { provider?: string; matchOIDCIdentity?: { issuer: string; subject: string }[] };
  };
  status?: { conditions?: Condition[] };
};

export function hasTapMarker({ metadata }: KubeObject): boolean {
  return metadata.labels?.[TAP_MARKER] === 'true';
}
