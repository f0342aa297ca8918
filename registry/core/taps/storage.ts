import {
  hasTapMarker,
  OCI_REPOSITORIES,
  PACKAGE_SOURCES,
  PACKAGES,
  SOURCE_NAMESPACE,
  TAP_ANNOTATIONS,
  type OciRepository,
  type Package,
  type PackageSource,
} from '../../../apis/core/taps.js';
import type { DeleteOptions } from '../../../apis/meta/options.js';
import { conflict, messageOf, StatusError, subjectOf } from '../../../apis/meta/status.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import { HostError, HostFailure, explainToCaller, readFailure } from '../../../client/errors.js';
import { listObjects } from '../../../client/pager.js';
import { HostResource } from '../../../client/resource.js';
import { HostStorage } from '../../generic/storage/host.js';
import { StorageError, type Storage, type StorageOptions, type WriteOrigin } from '../../generic/storage/storage.js';
import { UncertainWrite } from '../../generic/store/errors.js';
import { TAP_INFO } from './info.js';
import { pendingTap, sourceNameOf, type BackedTap } from './mapping.js';
import { CONNECTING, redacted } from './messages.js';
import { isDenied, readSnapshot } from './snapshot.js';
import { reconnected } from './source.js';

/** What the store takes for a Tap's backing object. Its metadata is the Tap's. */
export type TapBacking = KubeObject & BackedTap;

/** The Go server's, so that a source has the same owner whichever server wrote it. */
const FIELD_MANAGER = 'cozystack-api';
const MAX_ATTEMPTS = 10;

/** A Tap that has just been asked for. */
export function connecting(source: OciRepository): TapBacking {
  const tap = pendingTap(source, CONNECTING);
  return { metadata: { name: tap.metadata.name }, tap, source };
}

/** Keeps a Tap in the host's sources, PackageSources and Packages. It touches only those with the marker. */
export class TapStorage implements Storage<TapBacking> {
  readonly #host: HostClient;
  readonly #sources: HostStorage<OciRepository>;
  readonly #packageSources: HostStorage<PackageSource>;
  readonly #packages: HostStorage<Package>;

  constructor(host: HostClient) {
    this.#host = host;
    this.#sources = new HostStorage(new HostResource(host, OCI_REPOSITORIES), { fieldManager: FIELD_MANAGER });
    this.#packageSources = new HostStorage(new HostResource(host, PACKAGE_SOURCES));
    this.#packages = new HostStorage(new HostResource(host, PACKAGES));
  }

  /** Finds what a list shows. A delete must not answer "not found" for a Tap that the server may not read. */
  async get(_namespace: string, name: string, signal: AbortSignal): Promise<TapBacking | undefined> {
    const { taps, unread } = await readSnapshot(this.#host, signal);
    const found = taps.get(name);
    if (found) return { metadata: found.tap.metadata, ...found };
    const denial = [unread.packageSources, unread.sources].find(isDenied);
    if (denial) throw readFailure(subjectOf(TAP_INFO, name), denial);
    return undefined;
  }

  peek(): undefined {
    return undefined;
  }

  /** Creates the source, or renews the one that has its URL. */
  async create({ source: wanted }: TapBacking, options: StorageOptions): Promise<TapBacking> {
    if (!wanted) throw new Error('a Tap is created by its source');
    const written = await retryingRaces(async () => {
      const current = await this.#sources.get(SOURCE_NAMESPACE, wanted.metadata.name ?? '', options.signal);
      if (!current) return this.#sources.create(wanted, options);
      checkReconnect(current, wanted);
      return this.#sources.update(reconnected(current, wanted), options);
    });
    return connecting(written);
  }

  update(): Promise<TapBacking> {
    return Promise.reject(new Error('a Tap has no update'));
  }

  async delete(backing: TapBacking, options: DeleteOptions, origin: WriteOrigin): Promise<TapBacking | undefined> {
    const { packageSource, source } = backing;
    if (source) return (await this.#sources.delete(source, options, origin)) && backing;
    await this.#deletePackage(packageSource, { dryRun: options.dryRun }, origin);
    const held = await this.#packageSources.delete(packageSource, options, origin);
    await retryingRaces(() => this.#deleteUnusedSource(packageSource, { dryRun: options.dryRun }, origin)).catch(
      (cause: unknown) => {
        throw options.dryRun ? cause : sourceRemains(packageSource, cause);
      },
    );
    return held && backing;
  }

  /** Only a Package that the operator made for this source goes. One that a user made or changed stays. */
  async #deletePackage({ metadata, spec }: PackageSource, options: DeleteOptions, origin: WriteOrigin): Promise<void> {
    const sourceName = spec?.sourceRef?.name;
    const found = await this.#packages.get('', metadata.name ?? '', origin.signal).catch(ignoreMissingType);
    if (!found || !hasTapMarker(found) || found.spec?.variant) return;
    if (!sourceName || found.metadata.annotations?.[TAP_ANNOTATIONS.source] !== sourceName) return;
    await this.#packages.delete(found, options, origin).catch((error: unknown) => {
      if (!lostRace(error)) throw error;
    });
  }

  /** The others are listed after the delete, so that of two racing deletes at least one finds the source unused. */
  async #deleteUnusedSource(deleted: PackageSource, options: DeleteOptions, origin: WriteOrigin): Promise<void> {
    const name = sourceNameOf(deleted);
    if (!name) return;
    const packageSources = new HostResource<PackageSource>(this.#host, PACKAGE_SOURCES);
    for await (const { metadata, spec } of listObjects(packageSources, {}, origin.signal)) {
      if (metadata.uid !== deleted.metadata.uid && !metadata.deletionTimestamp && spec?.sourceRef?.name === name)
        return;
    }
    const namespace = deleted.spec?.sourceRef?.namespace || SOURCE_NAMESPACE;
    const source = await this.#sources.get(namespace, name, origin.signal).catch(ignoreMissingType);
    if (source && hasTapMarker(source)) await this.#sources.delete(source, options, origin);
  }
}

function checkReconnect(current: OciRepository, wanted: OciRepository): void {
  const { name = '', deletionTimestamp } = current.metadata;
  const refuse = (why: string): StatusError => conflict(TAP_INFO, name, why);
  if (!hasTapMarker(current)) throw refuse(`an OCIRepository in ${SOURCE_NAMESPACE} that is no tap has this name`);
  if (deletionTimestamp) throw refuse('it is being disconnected; try again when it has gone');
  if (current.spec?.url && current.spec.url !== wanted.spec?.url) {
    throw refuse('another repository is connected under this name; delete its taps first');
  }
}

/** Runs a read and the write that follows from it again, while another writer comes between the two. */
async function retryingRaces<T>(readAndWrite: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await readAndWrite();
    } catch (error) {
      if (!lostRace(error) || attempt === MAX_ATTEMPTS) throw error;
    }
  }
}

function lostRace(error: unknown): boolean {
  return (
    error instanceof StorageError && !error.refusal && ['NotFound', 'AlreadyExists', 'Conflict'].includes(error.reason)
  );
}

function ignoreMissingType(error: unknown): undefined {
  if (error instanceof StorageError && error.cause instanceof HostError && error.cause.isMissingType) return undefined;
  throw error;
}

/** It has no `Retry-After`, since the same delete would find nothing. */
function sourceRemains(deleted: PackageSource, cause: unknown): StatusError {
  const refusal = cause instanceof StorageError ? cause.refusal : undefined;
  const why = cause instanceof HostFailure ? explainToCaller(cause) : redacted(messageOf(refusal ?? cause));
  const message =
    `${subjectOf(TAP_INFO, deleted.metadata.name ?? '')} is deleted, but its source may remain ` +
    `as the pending tap "${sourceNameOf(deleted)}", which you can delete: ${why}`;
  return new UncertainWrite(refusal?.code ?? 503, refusal?.reason ?? 'ServiceUnavailable', message, { cause });
}
