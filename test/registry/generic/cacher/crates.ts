import { parseFieldSelector } from '../../../../apis/meta/field-selector.js';
import { parseLabelSelector } from '../../../../apis/meta/label-selector.js';
import { HostResource } from '../../../../client/resource.js';
import { consoleListPolicy } from '../../../../registry/console/list-versions.js';
import { CachedReader } from '../../../../registry/generic/cacher/reader.js';
import { WatchCache } from '../../../../registry/generic/cacher/watch-cache.js';
import { testCluster, type TestCluster } from '../../../support/cluster.js';
import { testTelemetry } from '../../../support/telemetry.js';
import { until } from '../../../support/until.js';

// The backing type of these tests. A Crate labelled `kind: toy` is served as a Toy, without the prefix of its name.

export const crateType = (group = 'cache.example.com') => ({
  group,
  version: 'v1',
  kind: 'Crate',
  plural: 'crates',
  namespaced: true,
});

export function crateCrd({ group, plural, kind } = crateType()) {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1', served: true, storage: true, schema }];
  return {
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope: 'Namespaced', names: { kind, plural }, versions },
  };
}

export function toyView(shown = 'first') {
  const nameOf = ({ metadata }) => metadata.name.replace(/^toy-/, '');
  const columns = [{ name: 'Name', type: 'string', format: 'name', description: '', cell: (toy) => toy.metadata.name }];
  const view = {
    conversions: 0,
    info: { ...crateType('toys.example.com'), kind: 'Toy', plural: 'toys', columns },
    partition: 'toy',
    hostSelector: 'kind',
    unreadableAnnotation: 'apps.cozystack.io/unreadable',
    backingName: (name) => `toy-${name}`,
    nameOf,
    present(crate) {
      view.conversions++;
      if (crate.spec?.broken) throw new Error(`cannot make sense of ${crate.spec.broken}`);
      const { namespace, uid, resourceVersion, labels } = crate.metadata;
      const metadata = { name: nameOf(crate), namespace, uid, resourceVersion, labels: { color: labels['toy-color'] } };
      if (!metadata.labels.color) delete metadata.labels.color;
      return { apiVersion: 'toys.example.com/v1', kind: 'Toy', metadata, spec: crate.spec, shown };
    },
  };
  return view as any;
}

const installed = new WeakMap<TestCluster, Promise<unknown>>();
const cleanups: (() => void)[] = [];

/** For `afterEach`. */
export function stopReplicas() {
  for (const cleanup of cleanups.splice(0)) cleanup();
}

export function testSignal() {
  const controller = new AbortController();
  cleanups.push(() => controller.abort());
  return controller.signal;
}

/** A fresh namespace, whose crates carry a label that keeps them apart from those of other tests. */
export async function crates({ cluster = undefined as any, type = crateType(), install = true } = {}) {
  cluster ??= await testCluster();
  if (install && !installed.has(cluster)) installed.set(cluster, cluster.installCrd(crateCrd(type)));
  await installed.get(cluster);
  const namespace = await cluster.namespace('cache');
  const path = (name = '', where = namespace) =>
    `/apis/${type.group}/v1/namespaces/${where}/crates${name && `/toy-${name}`}`;

  const world = {
    cluster: cluster as TestCluster,
    type,
    namespace,
    path,
    labelSelector: `test=${namespace}`,
    create(name, { color = undefined as any, kind = 'toy', spec = {}, where = namespace, prefix = 'toy-' } = {}) {
      const metadata = { name: prefix + name, labels: { test: namespace, kind, 'toy-color': color } };
      return cluster.admin.must('post', path('', where), {
        apiVersion: `${type.group}/v1`,
        kind: 'Crate',
        metadata,
        spec,
      });
    },
    edit: (name, spec) => cluster.admin.must('patch', path(name), { spec }),
    label: (name, labels) => cluster.admin.must('patch', path(name), { metadata: { labels } }),
    remove: (name) => cluster.admin.must('delete', path(name)),
    /** Moves etcd's revision without an event for any crate, as leases do on an idle cluster. */
    async tick() {
      const body = { metadata: { generateName: 'tick-' } };
      return (await cluster.admin.must('post', `/api/v1/namespaces/${namespace}/configmaps`, body)).metadata
        .resourceVersion as string;
    },
    /** The host, behind a proxy of its own. */
    async link() {
      const proxy = await cluster.faultProxy();
      cleanups.push(() => proxy.stop());
      return { proxy, source: new HostResource<any>(cluster.hostClient({ via: proxy }), type) };
    },
    replica: (options = {}) => startReplica(world, options),
  };
  return world;
}

async function startReplica(world, { ready = true, ...options }: any) {
  const { proxy, source } = await world.link();
  const [telemetry, signal, view] = [testTelemetry(), testSignal(), toyView()];
  const partitionsOf = ({ metadata }) => [metadata.labels.kind];
  const cache = new WatchCache<any>(source, telemetry, {
    labelSelector: world.labelSelector,
    partitionsOf,
    newListPolicy: consoleListPolicy,
    ...options,
  });
  cache.start(signal);
  if (ready) await cache.whenCurrent(signal);

  const context = (namespace = world.namespace, until = signal): any => ({ namespace, signal: until });
  const parse = ({ labels = '', fields = '', ...rest }: any) => ({
    labelSelector: parseLabelSelector(labels),
    fieldSelector: parseFieldSelector(fields),
    ...rest,
  });
  const replica = {
    proxy,
    cache,
    view,
    telemetry,
    reader: new CachedReader(cache, view),
    get: async (name, options = {}) => (await replica.reader.get(context(), name, options)).object() as any,
    async list({ namespace, ...options }: any = {}) {
      const { metadata, items } = await replica.reader.list(context(namespace), parse(options));
      const toys: any[] = items.map((item) => item.object());
      return { ...metadata, items, toys, names: toys.map((toy) => toy.metadata.name) };
    },
    async liveList(options = {}) {
      const { metadata, items } = await replica.reader.liveList(context(), parse(options));
      return { metadata, items: items.map(({ entry }) => entry.backing()) };
    },
    stream: ({ namespace, ...options }: any = {}, until = signal) =>
      replica.reader.watch(context(namespace, until), parse({ timeoutMs: 120_000, ...options })),
    async watch(options = {}) {
      const controller = new AbortController();
      cleanups.push(() => controller.abort());
      return Object.assign(collect(await replica.stream(options, controller.signal)), {
        stop: (reason?) => controller.abort(reason),
      });
    },
    /** Waits until the cache has had the event of this write. */
    sees: ({ metadata }) => until('the event', () => cache.version >= Number(metadata.resourceVersion)),
    /** Lists that the host was asked for since the last call. */
    hostLists: () => proxy.requests.splice(0).filter(({ watch, query }) => !watch && query.has('labelSelector')),
    async metric(name, labels = {}) {
      const { values } = await telemetry.metrics.getSingleMetric(`cozy_apiserver_cache_${name}`)!.get();
      return values.find((value) => Object.keys(labels).every((key) => value.labels[key] === labels[key]))?.value;
    },
  };
  replica.hostLists();
  return replica;
}

export function collect(stream) {
  const watch = {
    events: [] as any[],
    /** Such as `ADDED a`, `BOOKMARK` and `ERROR 410`. */
    seen: [] as string[],
    ended: false,
    until: (count) => until(`${count} events`, () => watch.seen.length >= count && watch.seen),
    untilEnd: () => until('the end of the watch', () => watch.ended && watch.seen),
  };
  void (async () => {
    for await (const batch of stream) {
      for (const event of batch) {
        const object = event.item?.object();
        watch.events.push({ ...event, object, version: object?.metadata.resourceVersion ?? event.resourceVersion });
        watch.seen.push([event.type, object?.metadata.name ?? event.error?.code].join(' ').trim());
      }
    }
    watch.ended = true;
  })();
  return watch;
}

/** Keeps a cache from the host while `meanwhile` runs. With `expire`, the host then refuses to resume its watch. */
export async function outage(proxy, cache, meanwhile, { expire = false } = {}) {
  const down = proxy.inject({}, 'reset');
  proxy.cut();
  await until('the cache to notice', () => cache.state === 'stale');
  await meanwhile();
  if (expire) {
    proxy.inject({ watch: true }, { code: 429 }, 1);
    const object = { kind: 'Status', code: 410, reason: 'Expired' };
    proxy.inject({ watch: true }, { code: 200, body: `${JSON.stringify({ type: 'ERROR', object })}\n` }, 1);
  }
  down.remove();
  await until('the cache to recover', () => cache.state === 'current');
}

export function failureOf(work: Promise<unknown>): Promise<any> {
  return work.then(
    () => Promise.reject(new Error('it did not fail')),
    (error) => error,
  );
}
