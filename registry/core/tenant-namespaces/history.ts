import { assembleTenant, isSameTenant, type Tenant, type TenantPart } from './tenant.js';

/** By tenant, then by key. */
export type TenantParts = Map<string, Map<string, TenantPart>>;

/** A watch event from the host. The version of a removed part is that of its removal. */
export interface PartEvent {
  part: TenantPart;
  removed: boolean;
}

export interface TenantChange {
  version: number;
  name: string;
  before?: Tenant;
  after?: Tenant;
}

const MAX_CHANGES = 5000;

export function applyEvent(parts: TenantParts, { part, removed }: PartEvent): void {
  const own = parts.get(part.tenant) ?? new Map<string, TenantPart>();
  if (removed) own.delete(part.key);
  else own.set(part.key, part);
  if (own.size) parts.set(part.tenant, own);
  else parts.delete(part.tenant);
}

/** All tenants as the host had them at one version, and the changes that led there, in the order of their versions. */
export class TenantHistory {
  version: number;
  /** The oldest version after which every change is known. */
  oldestVersion: number;
  readonly #parts: TenantParts;
  readonly #tenants = new Map<string, Tenant>();
  readonly #changes: TenantChange[] = [];

  constructor(parts: TenantParts, version: number) {
    this.#parts = parts;
    this.version = this.oldestVersion = version;
    for (const [name, own] of parts) setTenant(this.#tenants, name, assembleTenant(own));
  }

  changesAfter(version: number): TenantChange[] {
    return this.#changes.slice(this.#changes.findLastIndex((change) => change.version <= version) + 1);
  }

  /** Sorted by name. `version` must lie between `oldestVersion` and the history's own. */
  tenantsAt(version: number): Tenant[] {
    const tenants = new Map(this.#tenants);
    for (const { name, before } of this.changesAfter(version).reverse()) setTenant(tenants, name, before);
    return [...tenants].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, tenant]) => tenant);
  }

  /** Whether these events, taken together, change a tenant or who may see it. */
  isChangedBy(name: string, events: readonly PartEvent[]): boolean {
    const own = events.filter(({ part }) => part.tenant === name);
    return !isSameTenant(this.#tenants.get(name), assembleTenant(this.#after(own).get(name)));
  }

  /** Whether applying these events gives exactly `later`, which shows that no event is missing. */
  leadsTo(later: TenantParts, events: readonly PartEvent[]): boolean {
    const reached = this.#after(events);
    return (
      reached.size === later.size &&
      [...later].every(([name, parts]) => {
        const own = reached.get(name);
        return own?.size === parts.size && [...parts].every(([key, { version }]) => own.get(key)?.version === version);
      })
    );
  }

  /** `events` must be every event up to `version`. */
  advance(events: readonly PartEvent[], version: number): void {
    for (const event of events.toSorted((a, b) => a.part.version - b.part.version)) {
      const name = event.part.tenant;
      applyEvent(this.#parts, event);
      const [before, after] = [this.#tenants.get(name), assembleTenant(this.#parts.get(name))];
      if (isSameTenant(before, after)) continue;
      setTenant(this.#tenants, name, after);
      this.#changes.push({ version: event.part.version, name, before, after });
    }
    this.version = version;
    const dropped = this.#changes.splice(0, this.#changes.length - MAX_CHANGES);
    this.oldestVersion = dropped.at(-1)?.version ?? this.oldestVersion;
  }

  /** The state after these events, as a copy that shares the tenants that they do not touch. */
  #after(events: readonly PartEvent[]): TenantParts {
    const parts = new Map(this.#parts);
    for (const name of new Set(events.map(({ part }) => part.tenant))) parts.set(name, new Map(parts.get(name)));
    for (const event of events) applyEvent(parts, event);
    return parts;
  }
}

function setTenant(tenants: Map<string, Tenant>, name: string, tenant: Tenant | undefined): void {
  if (tenant) tenants.set(name, tenant);
  else tenants.delete(name);
}
