import { isSameTenant, tenantOf, type Fact, type Tenant } from './tenant.js';

/** By tenant, then by key. */
export type Facts = Map<string, Map<string, Fact>>;

/** An event of the host. The version of a removed fact is that of its removal. */
export interface FactEvent {
  fact: Fact;
  removed: boolean;
}

export interface TenantChange {
  version: number;
  name: string;
  before?: Tenant;
  after?: Tenant;
}

const MAX_CHANGES = 5000;

export function applyEvent(facts: Facts, { fact, removed }: FactEvent): void {
  const own = facts.get(fact.tenant) ?? new Map<string, Fact>();
  if (removed) own.delete(fact.key);
  else own.set(fact.key, fact);
  if (own.size) facts.set(fact.tenant, own);
  else facts.delete(fact.tenant);
}

/** All tenants exactly as the host had them at one version, and the changes that led there, in the host's order. */
export class Journal {
  readonly #facts: Facts;
  readonly #tenants = new Map<string, Tenant>();
  readonly #changes: TenantChange[] = [];
  #version: number;
  #floor: number;

  constructor(facts: Facts, version: number) {
    this.#facts = facts;
    this.#version = this.#floor = version;
    for (const [name, own] of facts) place(this.#tenants, name, tenantOf(own));
  }

  get version(): number {
    return this.#version;
  }

  /** The oldest version after which every change is known. */
  get floor(): number {
    return this.#floor;
  }

  changesAfter(version: number): TenantChange[] {
    return this.#changes.slice(this.#changes.findLastIndex((change) => change.version <= version) + 1);
  }

  /** Sorted by name. `version` lies between the floor and the journal's own. */
  tenantsAt(version: number): Tenant[] {
    const tenants = new Map(this.#tenants);
    for (const { name, before } of this.changesAfter(version).reverse()) place(tenants, name, before);
    return [...tenants].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, tenant]) => tenant);
  }

  /** Whether these events, taken together, change a tenant or who may see it. */
  isChangedBy(name: string, events: readonly FactEvent[]): boolean {
    const own = events.filter(({ fact }) => fact.tenant === name);
    return !isSameTenant(this.#tenants.get(name), tenantOf(this.#after(own).get(name)));
  }

  /** Whether these events are all that lies between the journal and a later state of the host. */
  leadsTo(later: Facts, events: readonly FactEvent[]): boolean {
    const reached = this.#after(events);
    return (
      reached.size === later.size &&
      [...later].every(([name, facts]) => {
        const own = reached.get(name);
        return own?.size === facts.size && [...facts].every(([key, { version }]) => own.get(key)?.version === version);
      })
    );
  }

  /** `events` must be all there were up to `version`. */
  advance(events: readonly FactEvent[], version: number): void {
    for (const event of events.toSorted((a, b) => a.fact.version - b.fact.version)) {
      const name = event.fact.tenant;
      applyEvent(this.#facts, event);
      const [before, after] = [this.#tenants.get(name), tenantOf(this.#facts.get(name))];
      if (isSameTenant(before, after)) continue;
      place(this.#tenants, name, after);
      this.#changes.push({ version: event.fact.version, name, before, after });
    }
    this.#version = version;
    this.#floor = this.#changes.splice(0, this.#changes.length - MAX_CHANGES).at(-1)?.version ?? this.#floor;
  }

  /** Copies only the tenants that the events touch. */
  #after(events: readonly FactEvent[]): Facts {
    const facts = new Map(this.#facts);
    for (const name of new Set(events.map(({ fact }) => fact.tenant))) facts.set(name, new Map(facts.get(name)));
    for (const event of events) applyEvent(facts, event);
    return facts;
  }
}

function place(tenants: Map<string, Tenant>, name: string, tenant: Tenant | undefined): void {
  if (tenant) tenants.set(name, tenant);
  else tenants.delete(name);
}
