import { APPS_GROUP, APPS_VERSION } from '../../apis/apps/release.js';
import type { HelmRelease } from '../../apis/helm/types.js';
import { stringify } from '../../apis/meta/json.js';
import type { HostResource } from '../../client/resource.js';
import { CachedReader } from '../generic/cacher/reader.js';
import type { WatchCache } from '../generic/cacher/watch-cache.js';
import type { ApiGroup, Resource } from '../generic/resource.js';
import { viewOf } from '../generic/store/forms.js';
import { Store, type StorePolicy } from '../generic/store/store.js';
import type { DefinitionCatalog } from './definitions/catalog.js';
import type { Definition } from './definitions/definition.js';
import { applicationStrategy, type ApplicationParts } from './strategy.js';

export interface ApplicationGroupParts extends ApplicationParts {
  catalog: DefinitionCatalog;
  releases: HostResource<HelmRelease>;
  cache: WatchCache<HelmRelease>;
  storePolicy: StorePolicy;
}

interface ServedKind {
  definition: Definition;
  store: Store<HelmRelease>;
  cachedReader: CachedReader<HelmRelease>;
}

/** `apps.cozystack.io`: one store for each definition in force. */
export class ApplicationGroup implements ApiGroup {
  readonly name = APPS_GROUP;
  readonly version = APPS_VERSION;
  readonly #parts: ApplicationGroupParts;
  #kinds = new Map<string, ServedKind>();
  #resources: readonly Resource[] = [];

  constructor(parts: ApplicationGroupParts) {
    this.#parts = parts;
    parts.catalog.onChange(() => this.#rebuild());
  }

  async resources(signal: AbortSignal): Promise<readonly Resource[]> {
    await this.#parts.catalog.whenLoaded(signal);
    return this.#resources;
  }

  async find(plural: string, signal: AbortSignal): Promise<Resource | undefined> {
    if (!this.#kinds.has(plural)) {
      await this.#parts.catalog.whenLoaded(signal);
      if (!this.#kinds.has(plural)) await this.#parts.catalog.catchUp(signal);
    }
    return this.#kinds.get(plural)?.store;
  }

  #rebuild(): void {
    const { definitions } = this.#parts.catalog;
    const looks = new Set(definitions.map(lookOf));
    const kept = new Map([...this.#kinds].filter(([, { definition }]) => looks.has(lookOf(definition))));
    for (const [plural, { cachedReader }] of this.#kinds) if (!kept.has(plural)) cachedReader.close();
    this.#kinds = new Map(
      definitions.map((definition) => [definition.plural, this.#serve(definition, kept.get(definition.plural))]),
    );
    this.#resources = [...this.#kinds.values()].map(({ store }) => store);
  }

  /** `alike` shows the same objects, so its watches go on. */
  #serve(definition: Definition, alike: ServedKind | undefined): ServedKind {
    if (alike?.definition === definition) return alike;
    const { releases: source, cache, storePolicy: policy } = this.#parts;
    const strategy = applicationStrategy(definition, this.#parts);
    const cachedReader = alike?.cachedReader ?? new CachedReader(cache, viewOf(strategy));
    return { definition, cachedReader, store: new Store({ strategy, source, cache, cachedReader, policy }) };
  }
}

/** All that decides what a kind's objects look like. */
function lookOf({ kind, plural, prefix, schema, defaultRules }: Definition): string {
  return stringify([kind, plural, prefix, schema, defaultRules.map(({ name }) => name)]);
}
