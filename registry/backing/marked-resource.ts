import { matchesLabels } from '../../apis/meta/label-selector.js';
import type { LabelRequirement } from '../../apis/meta/options.js';
import type { KubeObject, Verb } from '../../apis/meta/types.js';
import type { HostClient } from '../../client/client.js';
import { HostResource } from '../../client/resource.js';
import type { Telemetry } from '../../client/telemetry.js';
import { consoleListPolicy } from '../console/list-versions.js';
import { WatchCache, type SharedCacheOptions } from '../generic/cacher/watch-cache.js';
import type { Reader, Resource } from '../generic/resource.js';
import { CachedResource, type Naming, type Workers } from '../generic/store/cached-resource.js';
import type { StoreOptions } from '../generic/store/pipeline.js';
import type { Strategy } from '../generic/store/strategy.js';
import { MARKED, type MarkedMetadata } from './marked-metadata.js';
import { RECORD_FORMAT } from './records.js';

export const READ_VERBS: readonly Verb[] = ['get', 'list', 'watch'];
export const WRITE_VERBS: readonly Verb[] = ['create', 'delete', 'get', 'list', 'patch', 'update', 'watch'];

/** A writable resource whose objects are the backing objects that carry a marker label. */
export interface MarkedResource<B extends KubeObject> extends Strategy<B> {
  marker: string;
  /** The CRD of the backing type need not be installed. */
  optional?: boolean;
}

export interface MarkedResourceParts {
  host: HostClient;
  telemetry: Telemetry;
  cacheOptions: SharedCacheOptions;
  storeOptions: StoreOptions;
  workers: Workers;
  signal: AbortSignal;
}

/** The part of a mapping that follows from the marker. Each object has the name of its backing object. */
export function markedMapping(metadata: MarkedMetadata): Naming<KubeObject> {
  return {
    labelSelector: metadata.selector,
    records: RECORD_FORMAT,
    backingName: (name) => name,
    nameOf: (backing) => backing.metadata.name ?? '',
  };
}

/** Starts a cache of the marked objects alone, and serves the resource from it. */
export function startMarkedResource<B extends KubeObject>(
  resource: MarkedResource<B>,
  { host, telemetry, cacheOptions, storeOptions, workers, signal }: MarkedResourceParts,
): Resource {
  const { marker, optional, mapping } = resource;
  const { backingType, labelSelector } = mapping;
  const source = new HostResource<B>(host, backingType);
  const partitionsOf = (): string[] => [labelSelector];
  const cache = new WatchCache(source, telemetry, {
    ...cacheOptions,
    labelSelector,
    partitionsOf,
    optional,
    newListPolicy: consoleListPolicy,
  });
  const worker = workers.forResource(resource.info);
  const { info, reader, writer } = new CachedResource(resource, { cache, storeOptions, worker });
  cache.start(signal);
  return { info, reader: unpaged(reader, (selector) => resolveMarker(selector, marker)), writer };
}

/** Lists of the core and sdn groups are always one full page. `select` rewrites the label selector of a request. */
export function unpaged(reader: Reader, select = (selector: readonly LabelRequirement[]) => selector): Reader {
  return {
    get: (context, name, options) => reader.get(context, name, options),
    list: (context, { limit, continue: token, ...options }) =>
      reader.list(context, { ...options, labelSelector: select(options.labelSelector) }),
    watch: (context, options) => reader.watch(context, { ...options, labelSelector: select(options.labelSelector) }),
  };
}

/** A label selector may name the marker, although answers hide it. So such a term is evaluated here, beforehand. */
function resolveMarker(selector: readonly LabelRequirement[], marker: string): readonly LabelRequirement[] {
  const never: LabelRequirement = { key: marker, operator: 'Exists', values: [] };
  return selector.flatMap((term) => {
    if (term.key !== marker) return term;
    return matchesLabels([term], { [marker]: MARKED }) ? [] : never;
  });
}
