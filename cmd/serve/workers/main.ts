/**
 * The entry point of a worker thread. For a write it is like one more replica: it has its own connections to the host,
 * and its own watches of the admission configuration. It has no cache of objects, so each write starts from a live read.
 */
import { setMaxListeners } from 'node:events';
import { parentPort, workerData } from 'node:worker_threads';
import { createBirpc } from 'birpc';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { asBuffer } from '../../../apis/codec/buffers.js';
import { parseJson } from '../../../apis/codec/json-codec.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import type { Authorizer } from '../../../apiserver/authorization/authorizer.js';
import { HostClient } from '../../../client/client.js';
import { LOG_FORMAT } from '../../../client/telemetry.js';
import { DefinitionCatalog } from '../../../registry/apps/definitions/catalog.js';
import { packText } from '../../../registry/generic/cacher/packed-item.js';
import { present } from '../../../registry/generic/cacher/present.js';
import { takeChanges } from './metrics.js';
import { settle } from './outcome.js';
import type { MainFunctions, WorkerData, WorkerFunctions } from './protocol.js';
import { WorkerResources } from './resources.js';
import { applicationParts, startWriteChecks } from './write-parts.js';
import { runWrite, type WriteParts } from './write.js';

const { flags, logLevel, server, proxy } = workerData as WorkerData;
const writes = new Map<number, AbortController>();
let checks: ReturnType<typeof startChecks> | undefined;

const functions: WorkerFunctions = {
  present(resource, json) {
    const backing = parseJson(asBuffer(json).toString()) as KubeObject;
    const { text, failedAt } = present(resources.view(resource), backing, false);
    return { text: packText(text), failedAt };
  },

  async write(job) {
    const controller = new AbortController();
    setMaxListeners(0, controller.signal);
    writes.set(job.id, controller);
    try {
      const report = await runWrite(resources.strategy(job.resource), job, {
        ...(checks ??= startChecks()),
        host,
        maxNamespaceBytes: flags.maxNamespaceBytes,
        signal: controller.signal,
        authorize: async (verb, name) => settle(await main.authorizeWrite(job.id, verb, name)),
      });
      return { ...report, metrics: await takeChanges(telemetry.metrics) };
    } finally {
      writes.delete(job.id);
    }
  },

  abort: (id) => writes.get(id)?.abort(),
};

const main = createBirpc<MainFunctions, WorkerFunctions>(functions, {
  post: (message) => parentPort?.postMessage(message),
  on: (listener) => parentPort?.on('message', listener),
  timeout: -1,
});

const telemetry = {
  log: pino({ ...LOG_FORMAT, level: logLevel, timestamp: false }, { write: (line) => void main.log(line) }),
  metrics: new Registry(),
};
const host = new HostClient({
  server: new URL(server),
  proxy: proxy ? new URL(proxy) : undefined,
  current: () => main.identity(),
});
const resources = new WorkerResources(applicationParts(host, flags, telemetry), flags);

/** The watches that this starts last as long as the thread. One that only converts objects needs none of them. */
function startChecks(): Pick<WriteParts, 'catalog' | 'storeOptions'> {
  const { signal } = new AbortController();
  setMaxListeners(0, signal);
  // The main thread reports what is wrong with the definitions.
  const catalog = new DefinitionCatalog(host, flags, telemetry, () => undefined);
  catalog.start(signal);
  const authorizer: Authorizer = { authorize: async (user, asked) => settle(await main.authorize(user, asked)) };
  return { catalog, storeOptions: startWriteChecks({ host, catalog, authorizer, telemetry, signal }, flags) };
}
