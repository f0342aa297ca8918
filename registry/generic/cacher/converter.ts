import { namespaceFlow } from '../../../apis/flowcontrol/fair-queue.js';
import { TooHeavy } from '../../../apis/flowcontrol/too-heavy.js';
import { Turn } from '../../../apis/flowcontrol/turns.js';
import { hasSelectableFields, matchesFields, matchesSelectableFields } from '../../../apis/meta/field-selector.js';
import { matchesLabels } from '../../../apis/meta/label-selector.js';
import type { Selectors } from '../../../apis/meta/options.js';
import { qualifiedName, timeout } from '../../../apis/meta/status.js';
import { objectKey, type KubeObject } from '../../../apis/meta/types.js';
import { cacheMetrics } from '../../../client/cache-metrics.js';
import { SingleFlight } from '../../../client/concurrency/single-flight.js';
import type { Telemetry } from '../../../client/telemetry.js';
import type { RequestContext } from '../resource.js';
import { EncodedItem, type CachedItem, type ItemText } from './encoded-item.js';
import type { Entry } from './entry.js';
import { compactItem, PackedItem } from './packed-item.js';
import { placeholderOf, present, type Presented } from './present.js';
import type { View, ViewWorker } from './view.js';

/** A cache entry under the name that a view gives it. `item` is the converted object, filled on first use. */
export interface ServedObject<B extends KubeObject> {
  readonly entry: Entry<B>;
  readonly namespace: string;
  readonly name: string;
  item?: CachedItem;
}

/** Whether the selectors look at more than names, so that objects must be converted before they can be tested. */
export function selectsByContent({ labelSelector, fieldSelector }: Selectors): boolean {
  return labelSelector.length > 0 || hasSelectableFields(fieldSelector);
}

function matchesContent({ labelSelector, fieldSelector }: Selectors, item: CachedItem): boolean {
  if (!matchesSelectableFields(fieldSelector, item.fields)) return false;
  return !labelSelector.length || matchesLabels(labelSelector, item.labels());
}

/** Converts cache entries to the objects that one view serves, and encodes each version only once. */
export class Converter<B extends KubeObject> {
  readonly #view: View<B>;
  readonly #telemetry: Telemetry;
  readonly #inWorker = new WeakMap<ServedObject<B>, SingleFlight<CachedItem>>();
  #served = new WeakMap<Entry<B>, ServedObject<B>>();

  constructor(view: View<B>, telemetry: Telemetry) {
    this.#view = view;
    this.#telemetry = telemetry;
  }

  served(entry: Entry<B>): ServedObject<B> {
    let served = this.#served.get(entry);
    if (!served) {
      const { namespace, name } = entry;
      served = { entry, namespace, name: this.#view.nameOf({ metadata: { namespace, name } }), item: undefined };
      this.#served.set(entry, served);
    }
    return served;
  }

  /** A light object is converted at once, and a heavy one by a worker thread. Throws a 503 if that thread fails. */
  async item(served: ServedObject<B>, signal: AbortSignal): Promise<CachedItem> {
    const converted = served.item ?? this.#convert(served, signal);
    const item = converted instanceof Promise ? await converted : converted;
    return (served.item ??= item);
  }

  async matches(selectors: Selectors, served: ServedObject<B>, signal: AbortSignal): Promise<boolean> {
    if (!matchesFields(selectors.fieldSelector, served)) return false;
    return !selectsByContent(selectors) || matchesContent(selectors, await this.item(served, signal));
  }

  /** Up to `limit` matching items from `start` on, and the index to go on from. It yields to other requests. */
  async select(
    objects: readonly ServedObject<B>[],
    selectors: Selectors,
    { namespace, signal }: Pick<RequestContext, 'namespace' | 'signal'>,
    start = 0,
    limit = Infinity,
  ): Promise<{ items: CachedItem[]; end: number }> {
    const items = [];
    const byContent = selectsByContent(selectors);
    const turn = new Turn(namespaceFlow(namespace));
    let end = start;
    for (let served; items.length < limit && (served = objects[end]); end++) {
      if (!matchesFields(selectors.fieldSelector, served)) continue;
      // Reading the clock takes longer than adding an item that is ready.
      if ((!served.item || byContent) && turn.isOver) {
        await turn.next();
        if (signal.aborted) throw timeout('the request ended before its objects were converted');
      }
      const item = served.item ?? (await this.item(served, signal));
      if (!byContent || matchesContent(selectors, item)) items.push(item);
    }
    return { items, end };
  }

  clear(): void {
    this.#served = new WeakMap();
  }

  #convert(served: ServedObject<B>, signal: AbortSignal): CachedItem | Promise<CachedItem> {
    const { entry } = served;
    const { worker } = this.#view;
    if (worker && entry.heavy) return this.#convertIn(worker, served, signal);
    try {
      return compactItem(this.#reported(served, present(this.#view, entry.backing(), Boolean(worker))), entry.size);
    } catch (error) {
      if (!worker || !(error instanceof TooHeavy)) throw error;
      return this.#convertIn(worker, served, signal);
    }
  }

  /** All who ask for the object meanwhile share one conversion, which leaves the queue when the last of them does. */
  #convertIn(worker: ViewWorker, served: ServedObject<B>, signal: AbortSignal): Promise<CachedItem> {
    const convert = async (wanted: AbortSignal): Promise<CachedItem> => {
      const presented = await worker.present(served.entry, wanted);
      const placeholder = (): Presented<ItemText> => ({
        text: placeholderOf(this.#view, served.entry.metadata()),
        failedAt: 'a worker thread that ran out of memory',
      });
      // Kept here, so that the work is not lost if every caller has left.
      return (served.item ??= presented
        ? new PackedItem(this.#reported(served, presented))
        : new EncodedItem(this.#reported(served, placeholder())));
    };
    const flight = this.#inWorker.get(served) ?? new SingleFlight<CachedItem>();
    this.#inWorker.set(served, flight);
    return flight.join('', convert, signal);
  }

  #reported<T>(served: ServedObject<B>, { text, failedAt: at }: Presented<T>): T {
    if (at === undefined) return text;
    const [resource, object] = [qualifiedName(this.#view.info), objectKey(served)];
    this.#telemetry.log.error({ resource, object, at }, 'cannot convert an object, so lists show only its metadata');
    cacheMetrics(this.#telemetry.metrics).unreadable.inc({ resource });
    return text;
  }
}
