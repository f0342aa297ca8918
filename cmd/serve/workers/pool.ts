import type { Level } from 'pino';
import { Counter } from 'prom-client';
import { asBuffer } from '../../../apis/codec/buffers.js';
import { flowOf, namespaceFlow } from '../../../apis/flowcontrol/fair-queue.js';
import { timeout, unavailable } from '../../../apis/meta/status.js';
import type { KubeObject, ResourceType } from '../../../apis/meta/types.js';
import type { Authorizer } from '../../../apiserver/authorization/authorizer.js';
import { stackOf } from '../../../apiserver/filters/request-log.js';
import { Budget } from '../../../client/budget.js';
import { Thread, ThreadFailure } from '../../../client/concurrency/thread.js';
import type { Credentials } from '../../../client/credentials.js';
import { EncodedObject } from '../../../client/encoded-object.js';
import type { Telemetry } from '../../../client/telemetry.js';
import type { NamespaceUsage } from '../../../registry/generic/cacher/namespace-usage.js';
import { PackedItem } from '../../../registry/generic/cacher/packed-item.js';
import type { RequestContext, WriteCall, WriteResult } from '../../../registry/generic/resource.js';
import type { WriteObserver } from '../../../registry/generic/storage/host.js';
import type { ResourceWorker, Workers } from '../../../registry/generic/store/cached-resource.js';
import { UncertainWrite } from '../../../registry/generic/store/errors.js';
import { applyChanges } from './metrics.js';
import { outcomeOf, settle } from './outcome.js';
import type { MainFunctions, ResourceRef, WorkerData, WorkerFunctions, WriteReport } from './protocol.js';
import type { WriteFlags } from './write-parts.js';

export interface PoolParts {
  flags: WriteFlags;
  credentials: Credentials;
  authorizer: Authorizer;
  usage: NamespaceUsage;
  telemetry: Telemetry;
}

const IDLE_MS = 60_000;
/** Enough for two writes, or one conversion, of the largest object. */
const HEAP_MIB = { writes: 512, reads: 256 };
/** As the main thread's, so that an object is too deep for both threads or for neither. */
const STACK_MIB = 1.2;
/**
 * A user gets one seat, and so do the ServiceAccounts of a namespace together. The other is left for everybody else, such
 * as a webhook from another namespace that writes the object that it is asked about.
 */
const WRITES = { limit: 2, queue: { waitMs: 10_000, length: 100 } };

/**
 * The worker threads, as the main thread sees them. One runs heavy writes, and the other converts heavy objects, so that
 * no read waits for a write that takes seconds. A thread has one job at a time, or two, and the rest wait in fair queues.
 */
export class WorkerPool implements Workers {
  readonly #parts: PoolParts;
  readonly #threads: Record<'writes' | 'reads', Thread<WorkerFunctions, MainFunctions>>;
  readonly #seats: Record<'writes' | 'reads', Budget>;
  readonly #writes = new Map<number, RequestContext>();
  #lastId = 0;

  constructor(parts: PoolParts) {
    const { flags, credentials, telemetry } = parts;
    const { log, metrics } = telemetry;
    const failures = new Counter({
      name: 'cozy_apiserver_worker_failures_total',
      help: 'Times that a worker thread ran out of memory or failed.',
      registers: [metrics],
    });
    const thread = (name: keyof typeof HEAP_MIB): Thread<WorkerFunctions, MainFunctions> =>
      new Thread({
        entry: new URL('main.js', import.meta.url),
        workerData: {
          flags,
          logLevel: log.level,
          server: credentials.server.href,
          proxy: credentials.proxy?.href,
        } satisfies WorkerData,
        resourceLimits: { maxOldGenerationSizeMb: HEAP_MIB[name], stackSizeMb: STACK_MIB },
        functions: this.#functionsFor(name),
        idleMs: IDLE_MS,
        onFailure(error) {
          failures.inc();
          log.error({ thread: name, stack: stackOf(error.cause) }, error.message);
        },
      });
    this.#parts = parts;
    this.#threads = { writes: thread('writes'), reads: thread('reads') };
    this.#seats = {
      writes: new Budget({ name: 'heavy_writes', what: 'writes of large objects', ...WRITES }, metrics),
      reads: new Budget({ name: 'heavy_reads', what: 'reads of large objects', limit: 1 }, metrics),
    };
  }

  forResource({ group, plural }: ResourceType, definition?: KubeObject): ResourceWorker {
    const resource = { group, plural, definition };
    return {
      present: (entry, signal) => this.#present(resource, entry, signal),
      write: (context, call, observer) => this.#write(resource, context, call, observer),
    };
  }

  async #present(
    resource: ResourceRef,
    { namespace, json }: { namespace: string; json: Buffer },
    signal: AbortSignal,
  ): ReturnType<ResourceWorker['present']> {
    const release = await this.#seats.reads.acquire(namespaceFlow(namespace), 1, signal);
    try {
      return await this.#threads.reads.use((worker) => worker.present(resource, json));
    } catch (cause) {
      if (!(cause instanceof ThreadFailure)) throw cause;
      if (cause.outOfMemory) return undefined;
      throw unavailable(`cannot read a large object: ${cause.message}`);
    } finally {
      release();
    }
  }

  async #write<B extends KubeObject>(
    resource: ResourceRef,
    context: RequestContext,
    call: WriteCall,
    observer?: WriteObserver<B>,
  ): Promise<WriteResult> {
    const { usage, telemetry } = this.#parts;
    // The seat is held until the thread has finished, even if the caller has left long before.
    const { group } = flowOf(context.user);
    const release = await this.#seats.writes.acquire({ group, user: group }, 1, context.signal);
    const report = await this.#send(resource, context, call).finally(release);

    if (report.written) observer?.noteWrite(new EncodedObject(asBuffer(report.written)));
    if (report.deleted) observer?.noteDelete({ metadata: report.deleted });
    if (report.overNamespaceLimit) usage.noteRejection();
    for (const warning of report.warnings) context.warn(warning);
    for (const annotation of report.annotations) context.annotate(...annotation);
    applyChanges(telemetry.metrics, report.metrics);
    const result = settle(report.outcome);
    return { ...result, item: new PackedItem(result.item) };
  }

  async #send(resource: ResourceRef, context: RequestContext, call: WriteCall): Promise<WriteReport> {
    const { user, namespace, auditId, signal } = context;
    if (signal.aborted) throw timeout('the request ended before the write began');
    const id = ++this.#lastId;
    const { usage } = this.#parts;
    const room = { bytesLeft: usage.bytesLeft(namespace), historyBytesLeft: usage.historyBytesLeft(namespace) };
    const job = { id, resource, call, user, namespace, auditId, ...room };
    this.#writes.set(id, context);
    try {
      return await this.#threads.writes.use((worker) => {
        const abort = (): void => void worker.abort(id).catch(() => undefined);
        signal.addEventListener('abort', abort);
        return worker.write(job).finally(() => signal.removeEventListener('abort', abort));
      });
    } catch (cause) {
      if (!(cause instanceof ThreadFailure)) throw cause;
      const message = `the write may or may not have been stored, so read the object before you repeat it: ${cause.message}`;
      throw new UncertainWrite(503, 'ServiceUnavailable', message);
    } finally {
      this.#writes.delete(id);
    }
  }

  #functionsFor(thread: string): MainFunctions {
    return {
      identity: () => this.#parts.credentials.current(),
      authorize: (user, attributes) =>
        outcomeOf(() => this.#parts.authorizer.authorize(user, attributes, new AbortController().signal)),
      authorizeWrite: (id, verb, name) =>
        outcomeOf(
          () => this.#writes.get(id)?.authorize(verb, name) ?? Promise.reject(timeout('the request has ended')),
        ),
      log: (line) => {
        const { level, msg, ...fields } = JSON.parse(line) as { level: Level; msg: string };
        this.#parts.telemetry.log[level]({ ...fields, thread }, msg);
      },
    };
  }
}
