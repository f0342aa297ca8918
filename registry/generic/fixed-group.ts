import type { ApiGroup, Resource } from './resource.js';

/** A group whose resources never change, so that its discovery waits for nothing. */
export function fixedGroup(name: string, version: string, members: readonly Resource[]): ApiGroup {
  const resources = members.toSorted((a, b) => (a.info.plural < b.info.plural ? -1 : 1));
  return {
    name,
    version,
    resources: () => Promise.resolve(resources),
    find: (plural) => Promise.resolve(resources.find(({ info }) => info.plural === plural)),
  };
}
