import { applicationKindOf, APPS_GROUP } from '../../../apis/apps/release.js';
import { HELM_RELEASES } from '../../../apis/helm/types.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import {
  CRITICAL_RESOURCES,
  inForce,
  namespaceOf,
  objectName,
  OWN_CRD,
  refTo,
  sameObject,
  type CriticalResource,
  type ObjectRef,
} from '../../../apis/protection/types.js';
import { withTimeout } from '../../../client/concurrency/deadline.js';
import type { DeleteGuard, Deletion } from '../../generic/store/deletion.js';
import { formatNames } from '../format-names.js';
import { applicationRefOf, isRelease } from './applications.js';
import { LIVE_READ_TIMEOUT_MS, LiveReader, readCriticalResources, type FoundObject } from './live-reader.js';
import { markedBackingOf, servedRefOf } from './marked.js';
import type { LookupParts } from './served-types.js';

interface DeleteTarget {
  /** An object that we serve has two: its own, and that of the host object that stores it. */
  names: ObjectRef[];
  object: KubeObject;
}

/** Decides from live reads whether a CriticalResource forbids a delete, of one of our objects or of the host's. */
export class CriticalGuard implements DeleteGuard {
  readonly #parts: LookupParts;

  constructor(parts: LookupParts) {
    this.#parts = parts;
  }

  reasonToKeep({ context, info, object, backing }: Deletion): Promise<string | undefined> {
    const served = refTo(info, object);
    const stored =
      info.group === APPS_GROUP ? refTo(HELM_RELEASES, backing) : { ...served, ...markedBackingOf(served)?.type };
    return this.#whyProtected({ names: [served, stored], object }, context.signal);
  }

  /** The same decision for an object that kube-apiserver serves, which asks through our webhook. */
  async whyHostObjectIsProtected(ref: ObjectRef, object: KubeObject, signal: AbortSignal): Promise<string | undefined> {
    const { catalog } = this.#parts;
    const holdsApplication = isRelease(ref) && applicationKindOf(object) !== undefined;
    if (holdsApplication && !catalog.current) await catalog.whenCurrent(signal);
    const served = holdsApplication ? applicationRefOf(catalog, object) : servedRefOf(ref, object);
    return this.#whyProtected({ names: served ? [ref, served] : [ref], object }, signal);
  }

  async #whyProtected(target: DeleteTarget, signal: AbortSignal): Promise<string | undefined> {
    // An object that is terminating cannot be saved, and a Pod needs the kubelet's second delete to go away.
    if (target.object.metadata.deletionTimestamp) return undefined;
    return withTimeout(signal, LIVE_READ_TIMEOUT_MS, async (limit) => {
      const criticals = (await readCriticalResources(this.#parts.host, limit)).filter(inForce);
      const reader = new LiveReader(this.#parts, limit);
      const reasons = await Promise.all(criticals.map((critical) => whyProtectedBy(critical, target, reader)));
      return reasons.filter(Boolean).join('; ') || undefined;
    });
  }
}

async function whyProtectedBy(
  critical: CriticalResource,
  target: DeleteTarget,
  reader: LiveReader,
): Promise<string | undefined> {
  const { resource } = critical.spec;
  const is = (ref: ObjectRef | undefined): boolean => target.names.some((name) => sameObject(name, ref));
  const source = `CriticalResource "${critical.metadata.name}"`;
  const keeps = async (what: string, found: FoundObject | undefined): Promise<string | undefined> => {
    const blockers = found ? await reader.blockers(critical, found.uid) : [];
    return blockers.length ? `${source} keeps ${what} until these are gone: ${formatNames(blockers)}` : undefined;
  };

  if (is(resource)) return keeps('it', target.object.metadata);
  if (is(namespaceOf(resource))) return keeps(objectName(resource), await reader.find(resource));
  if (!is(refTo(CRITICAL_RESOURCES, critical)) && !is(OWN_CRD)) return undefined;
  const found = await reader.find(resource);
  if (!found) return undefined;
  const state = found.unreadable ? `cannot be read (${found.unreadable})` : 'still exists';
  return `${source} protects ${objectName(resource)}, which ${state}: delete that first, or set spec.released to true`;
}
