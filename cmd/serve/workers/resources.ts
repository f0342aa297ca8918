import { jsonEqual } from '../../../apis/meta/json.js';
import { qualifiedName } from '../../../apis/meta/status.js';
import type { KubeObject, ResourceInfo } from '../../../apis/meta/types.js';
import { parseDefinition } from '../../../registry/apps/definitions/definition.js';
import type { ReleaseFlags } from '../../../registry/apps/definitions/release-settings.js';
import { applicationStrategy, type ApplicationParts } from '../../../registry/apps/strategy.js';
import { SUMMARY_INFO } from '../../../registry/apps/summaries/info.js';
import { summaryView, type SummarizedKinds } from '../../../registry/apps/summaries/view.js';
import { TAPS } from '../../../registry/core/taps/strategy.js';
import { MODULE_VIEW } from '../../../registry/core/tenant-modules.js';
import { TENANT_SECRETS } from '../../../registry/core/tenant-secrets/strategy.js';
import type { View } from '../../../registry/generic/cacher/view.js';
import { strategyView } from '../../../registry/generic/store/cached-resource.js';
import type { Strategy } from '../../../registry/generic/store/strategy.js';
import { SECURITY_GROUPS } from '../../../registry/sdn/strategy.js';
import type { ResourceRef } from './protocol.js';

/** The resources that are stored as they are in the main thread's wiring, and never change. */
const FIXED = [TAPS, TENANT_SECRETS, SECURITY_GROUPS] as Strategy<KubeObject>[];

/** Makes, in a worker thread, the same strategies and views that the main thread serves. */
export class WorkerResources {
  readonly #parts: ApplicationParts;
  readonly #flags: ReleaseFlags;
  /** By plural. The main thread sends the definition with each job, so the two never differ on it. */
  readonly #kinds = new Map<string, { source: KubeObject; strategy: Strategy<KubeObject> }>();

  constructor(parts: ApplicationParts, flags: ReleaseFlags) {
    this.#parts = parts;
    this.#flags = flags;
  }

  view(resource: ResourceRef): View<KubeObject> {
    if (isSame(resource, SUMMARY_INFO)) return summaryView(resource.definition as SummarizedKinds);
    return isSame(resource, MODULE_VIEW.info) ? MODULE_VIEW : strategyView(this.strategy(resource));
  }

  strategy(resource: ResourceRef): Strategy<KubeObject> {
    const { plural, definition: source } = resource;
    if (!source) {
      const fixed = FIXED.find(({ info }) => isSame(resource, info));
      if (!fixed) throw new Error(`no worker thread knows ${qualifiedName(resource)}`);
      return fixed;
    }
    const known = this.#kinds.get(plural);
    if (known && jsonEqual(known.source, source)) return known.strategy;
    const strategy = applicationStrategy(parseDefinition(source, this.#flags), this.#parts);
    this.#kinds.set(plural, { source, strategy });
    return strategy;
  }
}

function isSame(resource: ResourceRef, info: ResourceInfo): boolean {
  return qualifiedName(resource) === qualifiedName(info);
}
