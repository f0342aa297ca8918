import { applicationKindOf, applicationNameOf, APPS_GROUP, APPS_VERSION } from '../../apis/apps/release.js';
import { splitObject } from '../../apis/codec/json-scanner.js';
import type { HelmRelease } from '../../apis/helm/types.js';
import { objectKey, timestamp } from '../../apis/meta/types.js';
import type { Telemetry } from '../../client/telemetry.js';
import type { DefinitionCatalog } from '../../registry/apps/definitions/catalog.js';
import type { WatchCache } from '../../registry/generic/cacher/watch-cache.js';
import type { EventSink } from '../events.js';
import { Backlog } from './backlog.js';
import { Outbox } from './outbox.js';
import { Transitions } from './transitions.js';

export interface ApplicationEventsParts {
  cache: WatchCache<HelmRelease>;
  catalog: DefinitionCatalog;
  events: EventSink;
  telemetry: Telemetry;
  signal: AbortSignal;
}

interface ReleaseVersion {
  json: Buffer;
  size: number;
  /** A list after the first has brought it. */
  relisted: boolean;
}

/** An application that has used up its allowance gets one more Event this often. */
const REFILL_MS = 30_000;

/** Posts an Event on an application for each change of its state. Every replica runs one. */
export function startApplicationEvents({ cache, catalog, events, telemetry, signal }: ApplicationEventsParts): void {
  const outbox = new Outbox(events, telemetry, signal);
  const followed = new Map<string, { uid: string; transitions: Transitions }>();

  const backlog = new Backlog<ReleaseVersion>((key, { json, relisted }) => {
    try {
      releaseChanged(key, withoutValues(json), relisted);
    } catch (err) {
      telemetry.log.error({ err, release: key }, 'cannot find the Events of a release');
    }
  });

  cache.onChange(({ namespace, name, current, listed }) => {
    const key = objectKey({ namespace, name });
    if (current) {
      const { json, size } = current.entry;
      return backlog.add(key, { json, size, relisted: listed && cache.state === 'stale' });
    }
    backlog.forget(key);
    outbox.forget(namespace, followed.get(key)?.uid ?? '');
    followed.delete(key);
  });
  scheduleRefill();

  function releaseChanged(key: string, release: HelmRelease, relisted: boolean): void {
    const { namespace, uid = '' } = release.metadata;
    let known = followed.get(key);
    if (known?.uid !== uid) {
      // The first list and a create bring no news. A release that a later list brings was created unseen.
      known = { uid, transitions: new Transitions(relisted ? undefined : release) };
      followed.set(key, known);
      if (!relisted) return;
    }
    const transitions = known.transitions.next(release);
    const definition = catalog.byKind(applicationKindOf(release) ?? '');
    if (!definition) return;
    for (const transition of transitions) {
      outbox.add({
        ...transition,
        type: { group: APPS_GROUP, version: APPS_VERSION, kind: definition.kind },
        about: { namespace, name: applicationNameOf(release, definition.prefix), uid },
        time: timestamp(),
      });
    }
  }

  /** By the clock, so that all replicas refill at once. The second's margin is for a timer that fires early. */
  function scheduleRefill(): void {
    const at = Math.ceil((Date.now() + 1000) / REFILL_MS) * REFILL_MS;
    setTimeout(() => {
      outbox.refill();
      if (!signal.aborted) scheduleRefill();
    }, at - Date.now()).unref();
  }
}

/** Parses only what the conditions are made from. A tenant chooses the size of the values, and so of the inventory. */
function withoutValues(json: Buffer): HelmRelease {
  const members = splitObject(json);
  const pick = (part: string, ...keys: string[]): Record<string, never> => {
    const text = members.get(part);
    const fields = text ? [...splitObject(text)].filter(([key]) => keys.includes(key)) : [];
    return Object.fromEntries(fields.map(([key, value]) => [key, JSON.parse(value.toString()) as never]));
  };
  return {
    metadata: pick('metadata', 'name', 'namespace', 'uid', 'generation', 'creationTimestamp', 'labels', 'annotations'),
    spec: pick('spec', 'suspend'),
    status: pick('status', 'conditions', 'observedGeneration', 'lastAttemptedGeneration'),
  };
}
