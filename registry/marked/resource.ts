import { matchesLabels } from '../../apis/meta/label-selector.js';
import type { LabelRequirement, Selectors } from '../../apis/meta/options.js';
import type { Verb } from '../../apis/meta/resource-info.js';
import type { KubeObject, ResourceType } from '../../apis/meta/types.js';
import type { HostClient } from '../../client/client.js';
import { HostResource } from '../../client/resource.js';
import type { Telemetry } from '../../client/telemetry.js';
import { consoleListPolicy } from '../console/list-versions.js';
import { CachedReader } from '../generic/cacher/reader.js';
import type { View } from '../generic/cacher/view.js';
import { WatchCache } from '../generic/cacher/watch-cache.js';
import type { Reader, Resource } from '../generic/resource.js';
import { Store, type StorePolicy } from '../generic/store/store.js';
import type { Strategy } from '../generic/store/strategy.js';
import { viewOf } from '../generic/store/versions.js';
import { MARKED, type MarkedMetadata } from './metadata.js';

export const READ_VERBS: readonly Verb[] = ['get', 'list', 'watch'];
export const WRITE_VERBS: readonly Verb[] = ['create', 'delete', 'get', 'list', 'patch', 'update', 'watch'];

/** A writable resource that is the objects of one type that carry a marker label. */
export interface MarkedResource<B extends KubeObject> {
  backingType: ResourceType;
  marker: string;
  /** The backing type's CRD need not be installed. */
  optional?: boolean;
  strategy: Strategy<B>;
}

export interface MarkedResourceParts {
  host: HostClient;
  telemetry: Telemetry;
  storePolicy: StorePolicy;
  signal: AbortSignal;
}

/** The part of a view that follows from the marker: each object keeps the name of its backing object. */
export function markedView(metadata: MarkedMetadata): Omit<View<KubeObject>, 'info' | 'present'> {
  return {
    partition: metadata.marker,
    hostSelector: metadata.selector,
    unreadableAnnotation: 'apps.cozystack.io/unreadable',
    backingName: (name) => name,
    nameOf: (backing) => backing.metadata.name ?? '',
  };
}

/** Starts a cache of the marked objects alone, and serves them from the store. */
export function startMarkedResource<B extends KubeObject>(
  { backingType, marker, optional, strategy }: MarkedResource<B>,
  { host, telemetry, storePolicy: policy, signal }: MarkedResourceParts,
): Resource {
  const source = new HostResource<B>(host, backingType);
  const partitionsOf = (): string[] => [strategy.partition];
  const cache = new WatchCache(source, telemetry, {
    labelSelector: strategy.hostSelector,
    partitionsOf,
    optional,
    newListPolicy: consoleListPolicy,
  });
  const cachedReader = new CachedReader(cache, viewOf(strategy));
  const store = new Store({ strategy, source, cache, cachedReader, policy });
  cache.start(signal);
  return { info: strategy.info, reader: unpaged(selectingByMarker(store, marker)), writer: store };
}

/** Lists of the core and sdn groups are always one full page. */
export function unpaged(reader: Reader): Reader {
  return {
    get: (context, name, options) => reader.get(context, name, options),
    list: (context, options) => reader.list(context, { ...options, limit: undefined, continue: undefined }),
    watch: (context, options) => reader.watch(context, options),
  };
}

/** Label selectors see the marker, although answers do not show it. */
function selectingByMarker(reader: Reader, marker: string): Reader {
  const never: LabelRequirement = { key: marker, operator: 'Exists', values: [] };
  const resolve = <T extends Selectors>(options: T): T => ({
    ...options,
    labelSelector: options.labelSelector.flatMap((term) => {
      if (term.key !== marker) return term;
      return matchesLabels([term], { [marker]: MARKED }) ? [] : never;
    }),
  });
  return {
    get: (context, name, options) => reader.get(context, name, options),
    list: (context, options) => reader.list(context, resolve(options)),
    watch: (context, options) => reader.watch(context, resolve(options)),
  };
}
