import { compareStrings } from '../../../apis/cel/runtime/comparison.js';
import { setTimeout as sleep } from 'node:timers/promises';
import { CORE_GROUP, CORE_VERSION } from '../../../apis/core/types.js';
import { matchesFields } from '../../../apis/meta/field-selector.js';
import { flowOf } from '../../../apis/flowcontrol/fair-queue.js';
import { takeTurn } from '../../../apis/flowcontrol/turns.js';
import { nonEmpty } from '../../../apis/meta/json.js';
import { matchesLabels } from '../../../apis/meta/label-selector.js';
import type { Selectors, WatchOptions } from '../../../apis/meta/options.js';
import { internalError, notFound } from '../../../apis/meta/status.js';
import { apiVersionOf, type KubeObject, type ResourceInfo } from '../../../apis/meta/types.js';
import { MAX_TIMER_MS, withTimeout } from '../../../client/concurrency/deadline.js';
import { explain, HostError } from '../../../client/errors.js';
import { READ_VERBS } from '../../backing/marked-resource.js';
import { initialEvents } from '../../generic/cacher/protocol.js';
import { NAME_COLUMN } from '../../generic/columns.js';
import { itemOf, type Item } from '../../generic/item.js';
import {
  contextWith,
  type ItemList,
  type RequestContext,
  type Resource,
  type WatchEvent,
  type WatchStream,
} from '../../generic/resource.js';
import { listerFor, type ListerParts } from './lister.js';
import { OPTION_FAMILIES, OPTION_SOURCES, type OptionItem, type OptionSource } from './sources.js';

type Option = KubeObject & { spec?: { items?: OptionItem[] } };

type Source = Pick<OptionSource, 'name' | 'items'> & { byLabel?: boolean };

/** Options are computed for each request, so they have no real resourceVersion, and a watch sends no changes. */
const VERSION = '0';
const SOURCE_TIMEOUT_MS = 5000;

export const OPTION_INFO: ResourceInfo = {
  group: CORE_GROUP,
  version: CORE_VERSION,
  kind: 'Option',
  plural: 'options',
  singular: 'option',
  namespaced: true,
  verbs: READ_VERBS,
  columns: [
    NAME_COLUMN,
    {
      name: 'ITEMS',
      type: 'integer',
      description: 'How many choices there are.',
      cell: (option: Option) => option.spec?.items?.length ?? 0,
    },
  ],
  schema: {
    type: 'object',
    description: "Option holds the choices of one dropdown, which a schema's x-cozystack-options names.",
    properties: {
      spec: {
        type: 'object',
        description: 'The choices.',
        properties: {
          items: {
            type: 'array',
            description: 'Sorted by value, or for virtual machines to import by label.',
            items: {
              type: 'object',
              required: ['value'],
              properties: {
                value: { type: 'string', description: 'What goes into the field.' },
                label: { type: 'string', description: 'What to show in place of the value.' },
                description: { type: 'string', description: 'More about this choice.' },
                default: { type: 'boolean', description: 'Whether a form starts with this choice.' },
              },
            },
          },
        },
      },
    },
  },
};

/** The choices for the dashboard's dropdowns. */
export function optionsResource(parts: ListerParts): Resource {
  async function get(context: RequestContext, name: string): Promise<Item> {
    const source = OPTION_SOURCES.find((one) => one.name === name) ?? memberOfFamily(name);
    if (!source) throw notFound(OPTION_INFO, name);
    return readOption(parts, context, source).catch((cause: unknown) => {
      throw internalError(`cannot read the source of the option "${name}": ${explain(cause)}`, { cause });
    });
  }

  /** A source that fails is left out, so that one missing component does not empty every dropdown. */
  async function list(context: RequestContext, { labelSelector, fieldSelector }: Selectors): Promise<ItemList> {
    const { namespace } = context;
    const sources = OPTION_SOURCES.filter(
      ({ name }) => matchesFields(fieldSelector, { name, namespace }) && matchesLabels(labelSelector, undefined),
    );
    const failed: string[] = [];
    const items = await Promise.all(
      sources.map((source) =>
        readOption(parts, context, source).catch((error: unknown) => {
          if (!(error instanceof HostError && error.isMissingType)) failed.push(source.name);
          return [];
        }),
      ),
    );
    if (failed.length) context.annotate('failedSources', failed.join());
    return { metadata: { resourceVersion: VERSION }, items: items.flat() };
  }

  async function watch(context: RequestContext, options: WatchOptions): Promise<WatchStream> {
    const { items } = await list(context, options);
    return thenSilence(initialEvents(items, options, VERSION), options.timeoutMs, context.signal);
  }

  return { info: OPTION_INFO, reader: { get, list, watch } };
}

/** The source of an option that is named `<family>.<argument>`. The argument may hold more dots. */
function memberOfFamily(name: string): Source | undefined {
  const family = OPTION_FAMILIES.find((one) => name.startsWith(`${one.name}.`));
  const argument = family && name.slice(family.name.length + 1);
  return argument ? { name, byLabel: true, items: (list) => family.items(list, argument) } : undefined;
}

async function readOption(parts: ListerParts, context: RequestContext, source: Source): Promise<Item> {
  const found = await withTimeout(context.signal, SOURCE_TIMEOUT_MS, (signal) =>
    source.items(listerFor(parts, contextWith(context, { signal }))),
  );
  const distinct = [
    ...new Map(
      found
        .filter(({ value }) => value)
        .reverse()
        .map((item) => [item.value, item]),
    ).values(),
  ];
  // An inventory has up to 10,000 entries, which a tenant chooses.
  await takeTurn(flowOf(context.user));
  const items = distinct.sort(
    (a, b) => (source.byLabel ? compareStrings(a.label ?? '', b.label ?? '') : 0) || compareStrings(a.value, b.value),
  );
  const metadata = { name: source.name, namespace: context.namespace || undefined, resourceVersion: VERSION };
  const spec = { items: nonEmpty(items) };
  return itemOf({ apiVersion: apiVersionOf(OPTION_INFO), kind: OPTION_INFO.kind, metadata, spec }, OPTION_INFO.columns);
}

async function* thenSilence(events: WatchEvent[], ms: number, signal: AbortSignal): WatchStream {
  yield events;
  await sleep(Math.min(ms, MAX_TIMER_MS), undefined, { signal }).catch(() => undefined);
}
