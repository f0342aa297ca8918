/** The same limit as in Kubernetes. */
const MAX_REPORTED = 100;
const MAX_EXAMINED = 2000;
const MAX_PATH_LENGTH = 1000;

/** Object keys and array indexes, from the root. */
export type PathSegments = readonly (string | number)[];

/** Gathers the paths of keys that a body gives twice, in bounded time and space whatever the body holds. */
export class Duplicates {
  readonly #paths = new Set<string>();
  #examined = 0;

  add(segments: () => PathSegments): void {
    if (this.#paths.size < MAX_REPORTED && this.#examined++ < MAX_EXAMINED) this.#paths.add(fieldPath(segments()));
  }

  get paths(): string[] {
    return [...this.#paths];
  }
}

/** `spec.users[0].name` */
function fieldPath(segments: PathSegments): string {
  let path = '';
  for (const [index, segment] of segments.entries()) {
    if (typeof segment === 'number') path += `[${segment}]`;
    else path += `${index > 0 ? '.' : ''}${segment.slice(0, MAX_PATH_LENGTH + 1)}`;
    if (path.length > MAX_PATH_LENGTH) return `${path.slice(0, MAX_PATH_LENGTH)}...`;
  }
  return path;
}
