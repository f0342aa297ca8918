import { Counter, exponentialBuckets, Gauge, Histogram, type Registry } from 'prom-client';
import type { ApiGroup } from '../../registry/generic/resource.js';
import type { HttpContext } from '../request/context.js';
import type { Middleware } from '../request/middleware.js';
import { knownPrefix, type RequestInfo } from '../request/request-info.js';

const LABELS = ['verb', 'group', 'version', 'resource', 'subresource', 'scope', 'component'] as const;
type MetricOptions = { name: string; help: string; labelNames: string[]; registers: Registry[] };
type Labels = Record<(typeof LABELS)[number], string>;
type ServedParts = { resource: boolean; subresource: boolean };

/** Kubernetes' own buckets, so that recording rules which name a bucket work. */
const SLI_SECONDS = [0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1, 1.25, 1.5, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 45, 60];
const METHODS = new Set(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE']);
const OTHER = 'other';
const NEVER_ABORTED = new AbortController().signal;

interface MetricsFilters {
  /** Records each request when it ends. */
  countRequests: Middleware;
  /** Counts a watch for as long as it is open. It comes last, so that it counts no refused one. */
  countOpenWatches: Middleware;
}

/** Kubernetes' request metrics. No label holds text that a caller chose, so no caller can add series without bound. */
export function requestMetrics(groups: readonly ApiGroup[], registry: Registry): MetricsFilters {
  const metric = (name: string, help: string, ...more: string[]): MetricOptions => ({
    name: `apiserver_${name}`,
    help,
    labelNames: [...LABELS, ...more],
    registers: [registry],
  });
  const total = new Counter(metric('request_total', 'Requests that have ended.', 'dry_run', 'code'));
  const terminations = new Counter(
    metric('request_terminations_total', 'Requests that the server refused or ended to protect itself.', 'code'),
  );
  const duration = new Histogram({
    ...metric('request_duration_seconds', 'Time to answer a request.', 'dry_run'),
    buckets: [0.005, 0.025, ...SLI_SECONDS],
  });
  const sliDuration = new Histogram({
    ...metric('request_sli_duration_seconds', 'Time to answer a request, not counting watches.'),
    buckets: SLI_SECONDS,
  });
  const sizes = new Histogram({
    ...metric('response_sizes', 'Bytes sent in answer to a get or a list.'),
    buckets: exponentialBuckets(1000, 10, 7),
  });
  const watches = new Gauge(metric('longrunning_requests', 'Watches that are open.'));
  const subresourcesOf = new Map<string, string[]>();

  /** Whether the request's resource is served, and whether its subresource is. */
  async function servedParts({ resource }: RequestInfo): Promise<ServedParts> {
    if (!resource) return { resource: false, subresource: false };
    const { group, version, plural, subresource } = resource;
    const key = `${group}/${version}/${plural}`;
    if (!subresourcesOf.has(key)) {
      const served = groups.find((one) => one.name === group && one.version === version);
      const resources = (await served?.resources(NEVER_ABORTED).catch(() => [])) ?? [];
      const found = resources.find(({ info }) => info.plural === plural);
      if (found) subresourcesOf.set(key, found.info.subresources?.map(({ name }) => name) ?? []);
    }
    const subresources = subresourcesOf.get(key);
    return { resource: subresources !== undefined, subresource: subresources?.includes(subresource) ?? false };
  }

  async function record(context: HttpContext, bytesSent: number): Promise<void> {
    const { info, statusCode: code } = context;
    const seconds = (performance.now() - context.startedAt) / 1000;
    const labels = labelsOf(context, await servedParts(info));
    const dry_run = info.query.has('dryRun') ? 'All' : '';
    total.inc({ ...labels, dry_run, code });
    duration.observe({ ...labels, dry_run }, seconds);
    if (labels.verb !== 'WATCH') sliDuration.observe(labels, seconds);
    if (labels.verb === 'GET' || labels.verb === 'LIST') sizes.observe(labels, bytesSent);
    if (context.terminated) terminations.inc({ ...labels, code });
  }

  async function trackWatch(context: HttpContext): Promise<void> {
    const labels = labelsOf(context, await servedParts(context.info));
    watches.inc(labels);
    context.onClose(() => watches.dec(labels));
  }

  return {
    countRequests({ context }, _response, next) {
      const { socket } = context.request;
      const bytesBefore = socket.bytesWritten;
      context.onClose(() => void record(context, socket.bytesWritten - bytesBefore));
      next();
    },
    countOpenWatches({ context }, _response, next) {
      if (context.info.verb === 'watch') void trackWatch(context);
      next();
    },
  };
}

function labelsOf(context: HttpContext, served: ServedParts): Labels {
  const { info } = context;
  const verb = verbLabel(context);
  if (!info.resource) {
    const subresource = knownPrefix(info) ?? OTHER;
    return { verb, group: '', version: '', resource: '', subresource, scope: '', component: '' };
  }
  const { group, version, plural, subresource, namespace, name } = info.resource;
  return {
    verb,
    group: served.resource ? group : OTHER,
    version: served.resource ? version : OTHER,
    resource: served.resource ? plural : OTHER,
    subresource: subresource && (served.subresource ? subresource : OTHER),
    scope: name || info.verb === 'create' ? 'resource' : namespace ? 'namespace' : 'cluster',
    component: 'apiserver',
  };
}

function verbLabel({ info, method, request: { headers } }: HttpContext): string {
  if (info.resource && (info.verb === 'list' || info.verb === 'watch')) return info.verb.toUpperCase();
  if (method === 'PATCH' && headers['content-type']?.startsWith('application/apply-patch+')) return 'APPLY';
  return METHODS.has(method) ? method : OTHER;
}
