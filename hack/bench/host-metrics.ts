import { setTimeout as sleep } from 'node:timers/promises';
import type { ApiClient } from '../../controlplane/api-client.js';
import { cycle } from './application.js';
import { APPS_GROUP, CRD_GROUP } from './catalog.js';
import type { Results } from './results.js';
import type { Stage } from './stage.js';
import type { Work } from './work.js';

type Labels = Record<string, string | undefined>;

const MAX_REPEATS = 10;
/** Lets a server that reads from its cache see one write before the next. */
const PAUSE_MS = 20;
/** kube-apiserver asks itself about these, and our server checks its own rights each minute. */
const HOUSEKEEPING = [
  '',
  'leases',
  'apiservices',
  'endpoints',
  'endpointslices',
  'services',
  'ipaddresses',
  'selfsubjectaccessreviews',
];

/** Returns a function that tells how much a counter of kube-apiserver has grown since the last look, by `keyOf`. */
async function followCounter(
  admin: ApiClient,
  metric: string,
  keyOf: (labels: Labels) => string | false,
): Promise<() => Promise<[string, number][]>> {
  const read = async (): Promise<Map<string, number>> => {
    const totals = new Map<string, number>();
    const { text } = await admin.get('/metrics');
    for (const [, labels = '', value] of text.matchAll(new RegExp(`^${metric}\\{(.*)\\} (\\S+)$`, 'gm'))) {
      const pairs = [...labels.matchAll(/(\w+)="([^"]*)"/g)].map(([, name, content]) => [name, content]);
      const key = keyOf(Object.fromEntries(pairs) as Labels);
      if (key) totals.set(key, (totals.get(key) ?? 0) + Number(value));
    }
    return totals;
  };
  let last = await read();
  return async () => {
    const before = last;
    last = await read();
    const growth = [...last].map(([key, total]): [string, number] => [key, total - (before.get(key) ?? 0)]);
    return growth.filter(([, count]) => count > 0);
  };
}

/** Whether kube-apiserver answers a consistent list of the CRD from its cache, by its own count. */
export async function crdListsFromCache({ plane, work }: Stage): Promise<boolean> {
  const served = ({ group, resource, success }: Labels): string | false =>
    `${group} ${resource}`.includes(CRD_GROUP) && success === 'true' && 'served';
  const growth = await followCounter(plane.admin, 'apiserver_watch_cache_consistent_read_total', served);
  await work.crd.list();
  return (await growth()).length > 0;
}

/** The mean number of requests that the host gets for one request of each verb. */
export async function countHostRequests(stage: Stage): Promise<Results['hostRequests']> {
  const { servers, plane, options, population } = stage;
  const repeats = Math.min(MAX_REPEATS, options.samples);
  const keyOf = ({ verb = '', group, resource = '' }: Labels): string | false =>
    group !== APPS_GROUP && !HOUSEKEEPING.includes(resource) && `${verb} ${resource}`;
  const counts: Results['hostRequests'] = {};
  for (const id of servers.ids) {
    await servers.activate(id);
    const growth = await followCounter(plane.admin, 'apiserver_request_total', keyOf);
    for (const [verb, send] of Object.entries(verbsOf(stage.work[id], repeats))) {
      for (let index = 0; index < repeats; index++) await send(index).then(() => sleep(PAUSE_MS));
      await servers.settle();
      const seen = await growth();
      (counts[verb] ??= {})[id] = Object.fromEntries(seen.map(([key, count]) => [key, count / repeats]));
    }
  }
  await population.clearScratch();
  return counts;
}

function verbsOf(work: Work, repeats: number): Record<string, (index: number) => Promise<unknown>> {
  const fresh = Array.from({ length: repeats }, () => work.fresh());
  return {
    get: () => work.get(),
    'get, resourceVersion=0': () => work.get('?resourceVersion=0'),
    list: () => work.listNamespace(),
    'list, then watch': async () => (await work.watch([work.writable().namespace])).close(),
    create: (index) => work.create(cycle(fresh, index)),
    update: (index) => work.update(cycle(fresh, index)),
    patch: () => work.patch(),
    apply: () => work.apply(),
    delete: (index) => work.delete(cycle(fresh, index)),
  };
}
