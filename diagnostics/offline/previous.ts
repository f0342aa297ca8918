import path from 'node:path';
import type { Manifest } from './manifest.js';

/** For each manifest that is an update, the version before it. */
export type PreviousVersions = ReadonlyMap<Manifest, Manifest>;

/**
 * Folders for staging and production often name the same object. So the files whose paths end most alike are paired
 * first, and a previous version then has no successor but those that fit it equally well. `namespace` is that of a
 * manifest with none.
 */
export function pairVersions(
  current: readonly Manifest[],
  previous: readonly Manifest[],
  namespace: string,
): PreviousVersions {
  const pairs = new Map<Manifest, Manifest>();
  const taken = new Set<Manifest>();
  const segments = new Map(
    [...current, ...previous].map(({ file }) => [file, path.resolve(file).split(path.sep).reverse()]),
  );
  const keyOf = ({ group, kind, namespace: own, name, file }: Manifest, depth: number): string =>
    JSON.stringify([group, kind, own || namespace, name, segments.get(file)?.slice(0, depth)]);

  const deepest = previous.length ? [...segments.values()].reduce((most, { length }) => Math.max(most, length), 0) : -1;
  for (let depth = deepest; depth >= 0; depth--) {
    const free = new Map(previous.filter((one) => one.name && !taken.has(one)).map((one) => [keyOf(one, depth), one]));
    for (const manifest of current) {
      const before = pairs.has(manifest) ? undefined : free.get(keyOf(manifest, depth));
      if (!before) continue;
      pairs.set(manifest, before);
      taken.add(before);
    }
  }
  return pairs;
}
