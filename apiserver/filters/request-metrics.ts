import { Counter, exponentialBuckets, Gauge, Histogram, type Registry } from 'prom-client';
import type { ApiGroup } from '../../registry/generic/resource.js';
import type { HttpContext } from '../request/context.js';
import type { Middleware } from '../request/middleware.js';
import { knownPrefix, type RequestInfo } from '../request/request-info.js';

const LABELS = ['verb', 'group', 'version', 'resource', 'subresource', 'scope', 'component'] as const;
type MetricOptions = { name: string; help: string; labelNames: string[]; registers: Registry[] };
type Labels = Record<(typeof LABELS)[number], string>;

/** Kubernetes' own buckets, so that recording rules which name a bucket work. */
const SLI_SECONDS = [0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1, 1.25, 1.5, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 45, 60];
const METHODS = new Set(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE']);
const OTHER = 'other';

/** Kubernetes' request metrics. No label holds text that a caller chose, so no caller can add series without bound. */
export class RequestMetrics {
  readonly #groups: readonly ApiGroup[];
  readonly #served = new Set<string>();
  readonly #neverAborted = new AbortController().signal;
  readonly #total: Counter;
  readonly #terminations: Counter;
  readonly #duration: Histogram;
  readonly #sliDuration: Histogram;
  readonly #sizes: Histogram;
  readonly #watches: Gauge;

  constructor(groups: readonly ApiGroup[], registry: Registry) {
    this.#groups = groups;
    const metric = (name: string, help: string, ...more: string[]): MetricOptions => ({
      name: `apiserver_${name}`,
      help,
      labelNames: [...LABELS, ...more],
      registers: [registry],
    });
    this.#total = new Counter(metric('request_total', 'Requests that have ended.', 'dry_run', 'code'));
    this.#terminations = new Counter(
      metric('request_terminations_total', 'Requests that the server refused or ended to protect itself.', 'code'),
    );
    this.#duration = new Histogram({
      ...metric('request_duration_seconds', 'Time to answer a request.', 'dry_run'),
      buckets: [0.005, 0.025, ...SLI_SECONDS],
    });
    this.#sliDuration = new Histogram({
      ...metric('request_sli_duration_seconds', 'Time to answer a request that is no watch.'),
      buckets: SLI_SECONDS,
    });
    this.#sizes = new Histogram({
      ...metric('response_sizes', 'Bytes sent in answer to a get or a list.'),
      buckets: exponentialBuckets(1000, 10, 7),
    });
    this.#watches = new Gauge(metric('longrunning_requests', 'Watches that are open.'));
  }

  /** The filter that records each request when it ends. */
  readonly countRequests: Middleware = ({ context }, _response, next) => {
    const { socket } = context.request;
    const bytesBefore = socket.bytesWritten;
    context.onClose(() => void this.#record(context, socket.bytesWritten - bytesBefore));
    next();
  };

  /** The filter that counts a watch for as long as it is open. It comes last, so that it counts no refused one. */
  readonly countOpenWatches: Middleware = ({ context }, _response, next) => {
    if (context.info.verb === 'watch') void this.#trackWatch(context);
    next();
  };

  async #trackWatch(context: HttpContext): Promise<void> {
    const labels = labelsOf(context, await this.#isServed(context.info));
    this.#watches.inc(labels);
    context.onClose(() => this.#watches.dec(labels));
  }

  async #record(context: HttpContext, bytesSent: number): Promise<void> {
    const { info, statusCode: code } = context;
    const seconds = (performance.now() - context.startedAt) / 1000;
    const labels = labelsOf(context, await this.#isServed(info));
    const dry_run = info.query.has('dryRun') ? 'All' : '';
    this.#total.inc({ ...labels, dry_run, code });
    this.#duration.observe({ ...labels, dry_run }, seconds);
    if (labels.verb !== 'WATCH') this.#sliDuration.observe(labels, seconds);
    if (labels.verb === 'GET' || labels.verb === 'LIST') this.#sizes.observe(labels, bytesSent);
    if (context.terminated) this.#terminations.inc({ ...labels, code });
  }

  async #isServed(info: RequestInfo): Promise<boolean> {
    if (!info.resource) return false;
    const { group, version, plural } = info.resource;
    const key = `${group}/${version}/${plural}`;
    if (this.#served.has(key)) return true;
    const served = this.#groups.find((one) => one.name === group && one.version === version);
    const resources = (await served?.resources(this.#neverAborted).catch(() => [])) ?? [];
    if (resources.some((resource) => resource.info.plural === plural)) this.#served.add(key);
    return this.#served.has(key);
  }
}

function labelsOf(context: HttpContext, served: boolean): Labels {
  const { info } = context;
  const verb = verbLabel(context);
  if (!info.resource) {
    const subresource = knownPrefix(info) ?? OTHER;
    return { verb, group: '', version: '', resource: '', subresource, scope: '', component: '' };
  }
  const { group, version, plural, subresource, namespace, name } = info.resource;
  return {
    verb,
    group: served ? group : OTHER,
    version: served ? version : OTHER,
    resource: served ? plural : OTHER,
    subresource: subresource && OTHER,
    scope: name || info.verb === 'create' ? 'resource' : namespace ? 'namespace' : 'cluster',
    component: 'apiserver',
  };
}

function verbLabel({ info, method, request: { headers } }: HttpContext): string {
  if (info.resource && (info.verb === 'list' || info.verb === 'watch')) return info.verb.toUpperCase();
  if (method === 'PATCH' && headers['content-type']?.startsWith('application/apply-patch+')) return 'APPLY';
  return METHODS.has(method) ? method : OTHER;
}
