import { APPS_GROUP, APPS_VERSION } from '../../apis/apps/release.js';
import type { HelmRelease } from '../../apis/helm/types.js';
import { stringify } from '../../apis/meta/json.js';
import type { WatchCache } from '../generic/cacher/watch-cache.js';
import type { ApiGroup, Resource } from '../generic/resource.js';
import { CachedResource, type Workers } from '../generic/store/cached-resource.js';
import type { StoreOptions } from '../generic/store/pipeline.js';
import type { DefinitionCatalog } from './definitions/catalog.js';
import { PRINTER_COLUMNS, SELECTABLE_FIELDS, type Definition } from './definitions/definition.js';
import { applicationStrategy, type ApplicationParts } from './strategy.js';
import { SUMMARY_INFO } from './summaries/info.js';
import { Summaries } from './summaries/resource.js';

export interface ApplicationGroupParts extends ApplicationParts {
  catalog: DefinitionCatalog;
  cache: WatchCache<HelmRelease>;
  storeOptions: StoreOptions;
  workers: Workers;
}

interface ServedKind {
  definition: Definition;
  resource: CachedResource<HelmRelease>;
}

/** `apps.cozystack.io`: one resource for each definition in force, and the summaries of them all. */
export class ApplicationGroup implements ApiGroup {
  readonly name = APPS_GROUP;
  readonly version = APPS_VERSION;
  readonly #parts: ApplicationGroupParts;
  #kinds = new Map<string, ServedKind>();
  #summaries?: Summaries;
  #resources: readonly Resource[] = [];

  constructor(parts: ApplicationGroupParts) {
    this.#parts = parts;
    parts.catalog.onChange(() => this.#rebuild());
  }

  async resources(signal: AbortSignal): Promise<readonly Resource[]> {
    await this.#parts.catalog.whenLoaded(signal);
    // A cluster with no definitions announces no change.
    if (!this.#summaries) this.#rebuild();
    return this.#resources;
  }

  async find(plural: string, signal: AbortSignal): Promise<Resource | undefined> {
    if (plural === SUMMARY_INFO.plural) return this.resources(signal).then(() => this.#summaries);
    if (!this.#kinds.has(plural)) {
      await this.#parts.catalog.whenLoaded(signal);
      if (!this.#kinds.has(plural)) await this.#parts.catalog.catchUp(signal);
    }
    return this.#kinds.get(plural)?.resource;
  }

  /** If a new definition renders objects in the same way, the kind's watches stay open. Otherwise they end with 410. */
  #rebuild(): void {
    const { definitions } = this.#parts.catalog;
    const renderings = new Set(definitions.map(renderingOf));
    const kept = new Map([...this.#kinds].filter(([, { definition }]) => renderings.has(renderingOf(definition))));
    for (const [plural, { resource }] of this.#kinds) if (!kept.has(plural)) resource.close();
    this.#kinds = new Map(
      definitions.map((definition) => [definition.plural, this.#serve(definition, kept.get(definition.plural))]),
    );
    this.#summaries?.followCatalog();
    this.#summaries ??= new Summaries(this.#parts);
    const kinds = [...this.#kinds.values()].map(({ resource }) => resource);
    this.#resources = [...kinds, this.#summaries].sort((a, b) => (a.info.plural < b.info.plural ? -1 : 1));
  }

  #serve(definition: Definition, previous: ServedKind | undefined): ServedKind {
    if (previous?.definition === definition) return previous;
    const { cache, storeOptions, workers } = this.#parts;
    const strategy = applicationStrategy(definition, this.#parts);
    const worker = workers.forResource(strategy.info, definition.source);
    return { definition, resource: new CachedResource(strategy, { cache, storeOptions, worker }, previous?.resource) };
  }
}

/** All of a definition that decides how its objects are rendered. */
function renderingOf({ kind, plural, prefix, schema, defaultRules, source }: Definition): string {
  const declared = [PRINTER_COLUMNS, SELECTABLE_FIELDS].map((key) => source.metadata.annotations?.[key]);
  return stringify([kind, plural, prefix, schema, defaultRules.map(({ name }) => name), declared]);
}
