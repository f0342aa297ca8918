import type { ObjectMeta } from '../../../apis/meta/types.js';
import { countThrough, Grants } from './grants.js';
import { namesViewer, type PartEvent, type TenantPart, type Viewer } from './tenant.js';

interface Tenant {
  /** By key. */
  parts: Map<string, TenantPart>;
  grants: Grants;
}

export interface TenantChange {
  version: number;
  name: string;
  /** The Namespace's metadata. Both are the same object if a RoleBinding made the change. */
  before?: ObjectMeta;
  after?: ObjectMeta;
  /** The subjects that it let in or turned out. */
  flipped: readonly string[];
  grants: Grants;
}

export interface HistoryLimits {
  changes: number;
  /** Of all changes together. */
  flips: number;
}

const LIMITS: HistoryLimits = { changes: 5000, flips: 100_000 };

export function isGranted(grants: Grants, { seesAll, subjects }: Viewer, version?: number): boolean {
  return seesAll || subjects.some((subject) => grants.has(subject, version));
}

/** All tenants as the host had them at one version, and the changes that led there, in the order of their versions. */
export class TenantHistory {
  version = 0;
  /** The oldest version after which every change is known. */
  oldestVersion = 0;
  readonly #limits: HistoryLimits;
  readonly #tenants = new Map<string, Tenant>();
  readonly #changes: TenantChange[] = [];
  #parts = 0;
  #flips = 0;

  constructor(limits = LIMITS) {
    this.#limits = limits;
  }

  /** Adds an object of the list that the history starts from. */
  load(part: TenantPart): void {
    this.#store({ part, removed: false });
  }

  /** Every event before this one must have been applied. Returns the change, if some caller could notice it. */
  apply(event: PartEvent): TenantChange | undefined {
    const change = this.#store(event);
    this.version = change.version;
    const { before, after, flipped } = change;
    if (before === after && !flipped.length) return undefined;
    change.grants.remember(flipped, change.version);
    this.#changes.push(change);
    this.#flips += flipped.length;
    while (this.#changes.length > this.#limits.changes || this.#flips > this.#limits.flips) this.#forgetOldest();
    return change;
  }

  changesAfter(version: number): TenantChange[] {
    return this.#changes.slice(countThrough(this.#changes, version, (change) => change.version));
  }

  /** Sorted by name. `version` must lie between `oldestVersion` and the history's own. */
  visibleAt(version: number, viewer: Viewer): ObjectMeta[] {
    const undone = new Map<string, ObjectMeta | undefined>();
    const visible: ObjectMeta[] = [];
    for (const { name, before, after, grants } of this.changesAfter(version)) {
      if (before === after || undone.has(name)) continue;
      undone.set(name, before);
      if (before && isGranted(grants, viewer, version)) visible.push(before);
    }
    for (const [name, { parts, grants }] of this.#tenants) {
      const metadata = undone.has(name) ? undefined : parts.get('')?.metadata;
      if (metadata && isGranted(grants, viewer, version)) visible.push(metadata);
    }
    return visible.sort((a, b) => ((a.name ?? '') < (b.name ?? '') ? -1 : 1));
  }

  /** Whether events that are yet to be applied may change what the viewer sees. */
  concerns(viewer: Viewer, events: readonly PartEvent[]): boolean {
    return events.some(({ part }) => {
      if (viewer.seesAll) return part.key === '';
      const tenant = this.#tenants.get(part.tenant);
      if (part.key === '') return tenant && isGranted(tenant.grants, viewer);
      return namesViewer(part, viewer) || namesViewer(tenant?.parts.get(part.key), viewer);
    });
  }

  /** Whether applying these events gives exactly `later`, which shows that no event is missing. */
  leadsTo(later: TenantHistory, events: readonly PartEvent[]): boolean {
    const last = new Map(events.map((event) => [`${event.part.tenant}/${event.part.key}`, event]));
    let count = this.#parts;
    for (const { part, removed } of last.values()) {
      count += Number(!removed) - Number(this.#versionOf(part) !== undefined);
      if (later.#versionOf(part) !== (removed ? undefined : part.version)) return false;
    }
    const isKnown = (part: TenantPart): boolean =>
      this.#versionOf(part) === part.version || last.has(`${part.tenant}/${part.key}`);
    return (
      count === later.#parts && [...later.#tenants.values()].every(({ parts }) => [...parts.values()].every(isKnown))
    );
  }

  #versionOf({ tenant, key }: TenantPart): number | undefined {
    return this.#tenants.get(tenant)?.parts.get(key)?.version;
  }

  #store({ part, removed }: PartEvent): TenantChange {
    const { tenant: name, key, version } = part;
    const tenant = this.#tenants.get(name) ?? { parts: new Map<string, TenantPart>(), grants: new Grants() };
    const { parts, grants } = tenant;
    const [before, old, current] = [parts.get('')?.metadata, parts.get(key), removed ? undefined : part];
    if (current) parts.set(key, current);
    else parts.delete(key);
    if (parts.size) this.#tenants.set(name, tenant);
    else this.#tenants.delete(name);
    this.#parts += Number(Boolean(current)) - Number(Boolean(old));
    const flipped = grants.replace(old?.subjects ?? [], current?.subjects ?? []);
    return { version, name, before, after: parts.get('')?.metadata, flipped, grants };
  }

  #forgetOldest(): void {
    const oldest = this.#changes.shift();
    if (!oldest) return;
    oldest.grants.forget(oldest.flipped);
    this.#flips -= oldest.flipped.length;
    this.oldestVersion = oldest.version;
  }
}
