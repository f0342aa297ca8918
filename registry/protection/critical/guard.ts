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
import { markedBackingOf, servedRefOf } from './marked.js';
import type { LookupParts } from './served-types.js';
import { readCriticalResources } from './critical-resources.js';
import { LiveReader, LIVE_READ_TIMEOUT_MS, type FoundObject } from './live-reader.js';

/** An object that somebody wants to delete. */
interface DeleteTarget {
  /** Each of our own objects has two. */
  names: ObjectRef[];
  object: KubeObject;
}

/** Decides, from live reads, whether a CriticalResource stands against a delete: one of ours, or one of the host's. */
export class CriticalGuard implements DeleteGuard {
  readonly #parts: LookupParts;

  constructor(parts: LookupParts) {
    this.#parts = parts;
  }

  objection({ context, info, object, backing }: Deletion): Promise<string | undefined> {
    const shown = refTo(info, object);
    const stored =
      info.group === APPS_GROUP ? refTo(HELM_RELEASES, backing) : { ...shown, ...markedBackingOf(shown)?.type };
    return this.#whyProtected({ names: [shown, stored], object }, context.signal);
  }

  /** For an object that kube-apiserver serves. */
  async whyHostObjectIsProtected(ref: ObjectRef, object: KubeObject, signal: AbortSignal): Promise<string | undefined> {
    const { catalog } = this.#parts;
    const holdsApplication = isRelease(ref) && applicationKindOf(object) !== undefined;
    if (holdsApplication && !catalog.current) await catalog.whenCurrent(signal);
    const shown = holdsApplication ? applicationRefOf(catalog, object) : servedRefOf(ref, object);
    return this.#whyProtected({ names: shown ? [ref, shown] : [ref], object }, signal);
  }

  async #whyProtected(doomed: DeleteTarget, signal: AbortSignal): Promise<string | undefined> {
    // It is too late for that one, and a Pod needs the kubelet's second delete to go.
    if (doomed.object.metadata.deletionTimestamp) return undefined;
    return withTimeout(signal, LIVE_READ_TIMEOUT_MS, async (limit) => {
      const criticals = (await readCriticalResources(this.#parts.host, limit)).filter(inForce);
      const survey = new LiveReader(this.#parts, limit);
      const objections = await Promise.all(criticals.map((critical) => whyProtectedBy(critical, doomed, survey)));
      return objections.filter(Boolean).join('; ') || undefined;
    });
  }
}

async function whyProtectedBy(
  critical: CriticalResource,
  doomed: DeleteTarget,
  survey: LiveReader,
): Promise<string | undefined> {
  const { resource } = critical.spec;
  const is = (ref: ObjectRef | undefined): boolean => doomed.names.some((name) => sameObject(name, ref));
  const source = `CriticalResource "${critical.metadata.name}"`;
  const keeps = async (what: string, found: FoundObject | undefined): Promise<string | undefined> => {
    const blockers = found ? await survey.blockers(critical, found.uid) : [];
    return blockers.length ? `${source} keeps ${what} until these are gone: ${formatNames(blockers)}` : undefined;
  };

  if (is(resource)) return keeps('it', doomed.object.metadata);
  if (is(namespaceOf(resource))) return keeps(objectName(resource), await survey.find(resource));
  if (!is(refTo(CRITICAL_RESOURCES, critical)) && !is(OWN_CRD)) return undefined;
  const found = await survey.find(resource);
  if (!found) return undefined;
  const state = found.unreadable ? `cannot be read (${found.unreadable})` : 'still exists';
  return `${source} protects ${objectName(resource)}, which ${state}: delete that first, or set spec.released to true`;
}
