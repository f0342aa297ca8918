import { ownBuffer } from '../../../apis/codec/buffers.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import { HostResource } from '../../../client/resource.js';
import type { DefinitionCatalog } from '../../../registry/apps/definitions/catalog.js';
import { textOf, type ItemText } from '../../../registry/generic/cacher/encoded-item.js';
import { packText } from '../../../registry/generic/cacher/packed-item.js';
import { checkServedSize, placeholderWith } from '../../../registry/generic/cacher/present.js';
import type { RequestContext, WriteCall } from '../../../registry/generic/resource.js';
import { HostStorage, type WriteObserver } from '../../../registry/generic/storage/host.js';
import { strategyView } from '../../../registry/generic/store/cached-resource.js';
import type { StoreOptions } from '../../../registry/generic/store/pipeline.js';
import { Store } from '../../../registry/generic/store/store.js';
import type { Strategy } from '../../../registry/generic/store/strategy.js';
import { outcomeOf } from './outcome.js';
import type { WriteJob, WriteReport } from './protocol.js';

export interface WriteParts {
  host: HostClient;
  catalog: DefinitionCatalog;
  storeOptions: StoreOptions;
  maxNamespaceBytes: number;
  signal: AbortSignal;
  authorize: RequestContext['authorize'];
}

/** Runs one write through the store, and records what the main thread would have learnt along the way. */
export async function runWrite(
  strategy: Strategy<KubeObject>,
  { call, user, namespace, auditId, bytesLeft, historyBytesLeft }: WriteJob,
  { host, catalog, storeOptions, maxNamespaceBytes: limit, signal, authorize }: WriteParts,
): Promise<Omit<WriteReport, 'metrics'>> {
  const report: Omit<WriteReport, 'metrics' | 'outcome'> = { warnings: [], annotations: [] };
  const context: RequestContext = {
    ...{ user, namespace, auditId, signal, authorize },
    warn: (text) => report.warnings.push(text),
    annotate: (key, value) => report.annotations.push([key, value]),
  };
  const observer: WriteObserver<KubeObject> = {
    noteWrite: (backing) => (report.written = ownBuffer(backing.withoutManagedFields())),
    noteDelete: ({ metadata }) => (report.deleted = metadata),
  };
  const usage = {
    limit,
    bytesLeft: () => bytesLeft,
    historyBytesLeft: () => historyBytesLeft,
    noteRejection: () => (report.overNamespaceLimit = true),
  };
  const storage =
    strategy.storage?.(host) ?? new HostStorage(new HostResource(host, strategy.mapping.backingType), { observer });

  const outcome = await outcomeOf(async () => {
    // Without the definitions, a guard could take an application that blocks a delete for one that does not exist.
    await catalog.whenLoaded(signal);
    const result = await new Store(strategy, storage, { ...storeOptions, usage }).write(context, call);
    return { ...result, item: packText(answerOf(strategy, call, result.item.object())) };
  });
  return { ...report, outcome };
}

/** The write has happened, such as the delete of an object that cannot be read, so its answer must not fail. */
function answerOf(strategy: Strategy<KubeObject>, call: WriteCall, object: KubeObject): ItemText {
  const subresource = strategy.info.subresources?.find(
    ({ name }) => 'subresource' in call && name === call.subresource,
  );
  if (subresource) return textOf(object, subresource);
  try {
    checkServedSize(object);
    return textOf(object, strategy.info);
  } catch {
    return placeholderWith(strategyView(strategy), object.metadata);
  }
}
