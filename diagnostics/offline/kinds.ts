import type { ApplicationDefinition } from '../../apis/cozystack/types.js';
import type { ReleaseFlags } from '../../registry/apps/definitions/release-settings.js';
import { DefinitionResolver, type Resolution } from '../../registry/apps/definitions/resolver.js';

/** The platform's definitions once the `changed` ones are applied to it. */
export function withChanges(
  platform: readonly ApplicationDefinition[],
  changed: readonly ApplicationDefinition[],
): ApplicationDefinition[] {
  const byName = new Map(platform.map((source) => [source.metadata.name, source]));
  for (const source of changed) {
    // Of two that clash, the older is served, and an update does not make a definition younger.
    const { creationTimestamp } = byName.get(source.metadata.name)?.metadata ?? {};
    byName.set(source.metadata.name, { ...source, metadata: { ...source.metadata, creationTimestamp } });
  }
  return [...byName.values()];
}

/** The kinds that a newly started server would serve. A definition from a file counts as younger than those before it. */
export function resolveKinds(sources: readonly ApplicationDefinition[], flags: ReleaseFlags): Resolution {
  const identified = sources.map((source, index) => ({
    ...source,
    metadata: { ...source.metadata, uid: source.metadata.name, resourceVersion: String(index) },
  }));
  return new DefinitionResolver(flags).resolve(identified);
}
