import path from 'node:path';
import type { Manifest } from './manifests.js';

/** The manifests of `--previous`, by what they name. */
export class PreviousVersions {
  readonly #versions = new Map<string, Manifest[]>();
  readonly #namespace: string;

  /** `namespace` is that of a manifest that names none. */
  constructor(manifests: readonly Manifest[], namespace: string) {
    this.#namespace = namespace;
    for (const manifest of manifests) {
      const versions = this.#versions.get(this.#identity(manifest)) ?? [];
      versions.push(manifest);
      if (manifest.name) this.#versions.set(this.#identity(manifest), versions);
    }
  }

  /** Folders for staging and production often name the same object, so the file whose path ends most alike counts. */
  of(manifest: Manifest): Manifest | undefined {
    const likeness = ({ file }: Manifest): number => commonEnding(file, manifest.file);
    const versions = this.#versions.get(this.#identity(manifest)) ?? [];
    return versions.length
      ? versions.reduce((best, next) => (likeness(next) >= likeness(best) ? next : best))
      : undefined;
  }

  #identity({ group, kind, namespace, name }: Manifest): string {
    return JSON.stringify([group, kind, namespace || this.#namespace, name]);
  }
}

function commonEnding(a: string, b: string): number {
  const [one = [], other = []] = [a, b].map((file) => path.resolve(file).split(path.sep).reverse());
  const differs = one.findIndex((segment, index) => segment !== other[index]);
  return differs === -1 ? one.length : differs;
}
