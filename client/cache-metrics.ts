import { Counter, Gauge, type Registry } from 'prom-client';

export const CACHE_STATES = ['loading', 'current', 'stale', 'absent'] as const;

/** A `stale` cache has loaded, but has lost its watch. `absent` means that the host does not serve the type. */
export type CacheState = (typeof CACHE_STATES)[number];

/** `cache` tells apart the caches of one resource. */
export type CacheLabels = { resource: string; cache: string };

export interface MeasuredCache {
  labels: CacheLabels;
  state(): CacheState;
  ageSeconds(): number;
  objects(): number;
}

export interface CacheMetrics {
  /** Read at each scrape. */
  caches: Set<MeasuredCache>;
  relists: Counter<keyof CacheLabels>;
  watchers: Gauge<'resource' | 'source'>;
  hostLists: Counter<'resource'>;
  unreadable: Counter<'resource'>;
}

const byRegistry = new WeakMap<Registry, CacheMetrics>();

/** The metrics that all caches share, registered on first use. */
export function cacheMetrics(registry: Registry): CacheMetrics {
  const metrics = byRegistry.get(registry) ?? register(registry);
  byRegistry.set(registry, metrics);
  return metrics;
}

function register(registry: Registry): CacheMetrics {
  const caches = new Set<MeasuredCache>();
  const metric = <Label extends string>(name: string, help: string, ...labelNames: Label[]) =>
    ({ name: `cozy_apiserver_cache_${name}`, help, labelNames, registers: [registry] as Registry[] }) as const;
  const measure = (settings: ReturnType<typeof metric>, read: (gauge: Gauge, cache: MeasuredCache) => void): Gauge =>
    new Gauge({
      ...settings,
      collect() {
        this.reset();
        for (const cache of caches) read(this, cache);
      },
    });

  measure(metric('age_seconds', 'Time since the cache last heard from its watch.', 'resource', 'cache'), (to, cache) =>
    to.set(cache.labels, cache.ageSeconds()),
  );
  measure(metric('objects', 'Objects that the cache holds.', 'resource', 'cache'), (to, cache) =>
    to.set(cache.labels, cache.objects()),
  );
  measure(
    metric('state', '1 for the state that the cache is in, and 0 for the others.', 'resource', 'cache', 'state'),
    (to, cache) => {
      for (const state of CACHE_STATES) to.set({ ...cache.labels, state }, Number(cache.state() === state));
    },
  );
  return {
    caches,
    relists: new Counter(metric('relists_total', 'Times that the cache had to load again.', 'resource', 'cache')),
    watchers: new Gauge(metric('watchers', 'Open watches, by where their events come from.', 'resource', 'source')),
    hostLists: new Counter(
      metric(
        'host_lists_total',
        'Lists that the cache could not answer, and so were read from the cluster.',
        'resource',
      ),
    ),
    unreadable: new Counter(
      metric(
        'unreadable_total',
        'Versions of objects that could not be converted, so lists show only their metadata.',
        'resource',
      ),
    ),
  };
}
