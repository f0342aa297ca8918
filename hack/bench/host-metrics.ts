import { setTimeout as sleep } from 'node:timers/promises';
import { APPS_GROUP } from '../../apis/apps/release.js';
import type { ApiClient } from '../../controlplane/api-client.js';
import { cycle } from './application.js';
import type { BenchContext } from './context.js';
import type { Requests } from './requests.js';
import type { Results } from './results.js';
import { TWIN_GROUP } from './twin-crd.js';

type Labels = Record<string, string | undefined>;

const MAX_REPEATS = 10;
/** The pause between requests, so that a server's cache has seen one write before the next arrives. */
const PAUSE_MS = 20;
/** Requests for these are not counted: kube-apiserver sends them itself, or our server's periodic preflight does. */
const BACKGROUND_RESOURCES = [
  '',
  'leases',
  'selfsubjectrulesreviews',
  'flowschemas',
  'prioritylevelconfigurations',
  'apiservices',
  'endpoints',
  'endpointslices',
  'services',
  'ipaddresses',
  'selfsubjectaccessreviews',
];

/** Returns a function that gives the growth of a kube-apiserver counter since its last call, summed by `groupBy`. */
async function followCounter(
  admin: ApiClient,
  metric: string,
  groupBy: (labels: Labels) => string | false,
): Promise<() => Promise<[string, number][]>> {
  const read = async (): Promise<Map<string, number>> => {
    const totals = new Map<string, number>();
    const { text } = await admin.get('/metrics');
    for (const [, labels = '', value] of text.matchAll(new RegExp(`^${metric}\\{(.*)\\} (\\S+)$`, 'gm'))) {
      const pairs = [...labels.matchAll(/(\w+)="([^"]*)"/g)].map(([, name, content]) => [name, content]);
      const key = groupBy(Object.fromEntries(pairs) as Labels);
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

/** Whether kube-apiserver serves a consistent list of the CRD from its watch cache, according to its metrics. */
export async function crdListsFromCache({ plane, requests }: BenchContext): Promise<boolean> {
  const served = ({ group, resource, success }: Labels): string | false =>
    `${group} ${resource}`.includes(TWIN_GROUP) && success === 'true' && 'served';
  const growth = await followCounter(plane.admin, 'apiserver_watch_cache_consistent_read_total', served);
  await requests.crd.list();
  return (await growth()).length > 0;
}

/** The mean number of requests that the host gets for one request of each verb. */
export async function countHostRequests(context: BenchContext): Promise<Results['hostRequests']> {
  const { servers, rivals, plane, options, population } = context;
  const repeats = Math.min(MAX_REPEATS, options.samples);
  const groupBy = ({ verb = '', group, resource = '' }: Labels): string | false =>
    group !== APPS_GROUP && !BACKGROUND_RESOURCES.includes(resource) && `${verb} ${resource}`;
  const counts: Results['hostRequests'] = {};
  for (const id of servers.ids) {
    await rivals.attempt(id, 'host-requests', async () => {
      await servers.activate(id);
      const growth = await followCounter(plane.admin, 'apiserver_request_total', groupBy);
      for (const [verb, send] of Object.entries(verbsOf(context.requests[id], repeats))) {
        for (let index = 0; index < repeats; index++) await send(index).then(() => sleep(PAUSE_MS));
        await servers.whenIdle();
        const seen = await growth();
        (counts[verb] ??= {})[id] = Object.fromEntries(seen.map(([key, count]) => [key, count / repeats]));
      }
    });
  }
  await population.clearScratch();
  return counts;
}

function verbsOf(requests: Requests, repeats: number): Record<string, (index: number) => Promise<unknown>> {
  const fresh = Array.from({ length: repeats }, () => requests.newApplication());
  return {
    get: () => requests.get(),
    'get, resourceVersion=0': () => requests.get('?resourceVersion=0'),
    list: () => requests.listNamespace(),
    'list, then watch': async () => (await requests.watch([requests.writable().namespace])).close(),
    create: (index) => requests.create(cycle(fresh, index)),
    update: (index) => requests.update(cycle(fresh, index)),
    patch: () => requests.patch(),
    apply: () => requests.apply(),
    delete: (index) => requests.delete(cycle(fresh, index)),
  };
}
