import { isObject } from '../../apis/meta/json.js';
import type { KubeObject, ObjectMeta, StringMap } from '../../apis/meta/types.js';
import { LAST_APPLIED } from '../generic/fieldmanager/last-applied.js';
import { isRecord, readRecord } from './records.js';

/** The only value of a marker label that counts. */
export const MARKED = 'true';

/** The entries whose key passes, or nothing if there are none. */
export function filterKeys(map: StringMap | undefined, passes: (key: string) => boolean): StringMap | undefined {
  const entries = Object.entries(map ?? {}).filter(([key]) => passes(key));
  return entries.length ? Object.fromEntries(entries) : undefined;
}

/** What every object of the core and sdn groups shares with its backing object. */
export function sharedMetadata({ name, namespace, uid, resourceVersion, creationTimestamp }: ObjectMeta): ObjectMeta {
  return { name, namespace, uid, resourceVersion, creationTimestamp };
}

/**
 * The labels and annotations of a marked resource: one whose objects are the backing objects that carry a marker label,
 * under the same names. Unlike an application's, the caller's keys are stored without a prefix.
 */
export class MarkedMetadata {
  readonly marker: string;
  readonly selector: string;
  readonly #isReserved: (annotation: string) => boolean;

  /** `isReserved` names annotations, besides our records, that callers neither see nor set. */
  constructor(marker: string, isReserved: (annotation: string) => boolean = () => false) {
    this.marker = marker;
    this.selector = `${marker}=${MARKED}`;
    this.#isReserved = (key) => isRecord(key) || isReserved(key);
  }

  marks({ metadata }: KubeObject): boolean {
    return metadata.labels?.[this.marker] === MARKED;
  }

  /** Without what a caller cannot set. */
  accepted(metadata: ObjectMeta): ObjectMeta {
    return {
      ...metadata,
      labels: filterKeys(metadata.labels, (key) => key !== this.marker),
      annotations: filterKeys(metadata.annotations, (key) => !this.#isReserved(key)),
    };
  }

  shown(backing: KubeObject): ObjectMeta {
    const { labels, annotations } = backing.metadata;
    const isHidden = this.#hiddenIn(backing);
    return {
      ...sharedMetadata(backing.metadata),
      labels: filterKeys(labels, (key) => key !== this.marker),
      annotations: filterKeys(annotations, (key) => !isHidden(key)),
    };
  }

  /** The metadata of `current`, with the caller's labels and annotations. Those must have gone through `accepted`. */
  stored({ name, namespace, labels, annotations }: ObjectMeta, current: KubeObject | undefined): ObjectMeta {
    const hidden = current && filterKeys(current.metadata.annotations, this.#hiddenIn(current));
    return {
      ...current?.metadata,
      name,
      namespace,
      labels: { ...labels, [this.marker]: MARKED },
      annotations: (hidden ?? annotations) && { ...hidden, ...annotations },
    };
  }

  /**
   * kubectl's copy of the backing object's own manifest is hidden too. It may hold values that have since been removed,
   * and kubectl would take it for the last apply of the served object.
   */
  #hiddenIn(backing: KubeObject): (annotation: string) => boolean {
    const copy = readRecord(backing, LAST_APPLIED);
    const ofBacking = isObject(copy) && copy['kind'] === backing.kind;
    return (key) => this.#isReserved(key) || (ofBacking && key === LAST_APPLIED);
  }
}
