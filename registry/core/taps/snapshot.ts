import { OCI_REPOSITORIES, PACKAGE_SOURCES, SOURCE_NAMESPACE, TAP_MARKER } from '../../../apis/core/taps.js';
import { DEFINITIONS } from '../../../apis/cozystack/types.js';
import { expired, qualifiedName } from '../../../apis/meta/status.js';
import type { KubeObject, ResourceType } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import { hostAnswered, HostError, HostFailure, readFailure } from '../../../client/errors.js';
import { listFromHost } from '../../../client/list-watch.js';
import type { HostSelection } from '../../../client/pager.js';
import { HostResource } from '../../../client/resource.js';
import { TAP_INFO } from './info.js';
import { tapsOf, type BackedTap, type TapParts } from './mapping.js';

export type Part = keyof TapParts;

/** The lists that Taps are made from. */
export const PARTS: Record<Part, HostSelection & { type: ResourceType }> = {
  packageSources: { type: PACKAGE_SOURCES },
  sources: { type: OCI_REPOSITORIES, namespace: SOURCE_NAMESPACE, labelSelector: `${TAP_MARKER}=true` },
  definitions: { type: DEFINITIONS },
};

/** All Taps as they were at one of etcd's revisions, which is the same on every replica. */
export interface Snapshot {
  /** Zero if no part could be read. */
  version: number;
  taps: ReadonlyMap<string, BackedTap>;
  /** Why a part counts as empty. */
  unread: Partial<Record<Part, HostFailure>>;
}

/** The type's CRD is not installed, or the server may not read it. Both are usual before Cozystack 1.7. */
export function isUnavailable(error: unknown): error is HostError {
  return error instanceof HostError && (error.isMissingType || isDenied(error));
}

export function isDenied(error: unknown): error is HostError {
  return hostAnswered(error, 403);
}

/**
 * Reads the latest Taps, or those at exactly `version`. Any failure that could hide a Tap is a 503, except that of an
 * unavailable part. A failure to read the definitions hides only packages.
 */
export async function readSnapshot(host: HostClient, signal: AbortSignal, version = 0): Promise<Snapshot> {
  const unread: Snapshot['unread'] = {};

  async function read(part: Part): Promise<KubeObject[]> {
    const { type, ...selection } = PARTS[part];
    const objects: KubeObject[] = [];
    try {
      // The first list that succeeds sets the version of the others.
      const exact = { ...selection, version: version || undefined };
      const listed = await listFromHost(new HostResource(host, type), exact, signal, (one) =>
        objects.push(one.decode()),
      );
      version ||= listed;
      return objects;
    } catch (error) {
      if (hostAnswered(error, 410)) throw expired(`too old resource version: ${version}`);
      const tolerated = isUnavailable(error) || (part === 'definitions' && error instanceof HostFailure);
      if (!tolerated) throw readFailure(qualifiedName(TAP_INFO), error);
      unread[part] = error;
      return [];
    }
  }

  const packageSources = await read('packageSources');
  const sources = await read('sources');
  const definitions = await read('definitions');
  // Without the PackageSources, every source would look pending.
  const taps = tapsOf({ packageSources, sources: isDenied(unread.packageSources) ? [] : sources, definitions });
  return { version, taps, unread };
}
