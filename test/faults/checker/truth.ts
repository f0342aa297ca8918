import type { Commit, History, Pool, SecretVersion } from './history.js';

export interface Step extends Commit {
  previous?: Pool;
  /** It moves the platform defaults, and brings no new token. */
  isRefresh: boolean;
}

export const selects = (color: string | undefined, pool: Pool | undefined): pool is Pool =>
  pool !== undefined && (color === undefined || pool.color === color);

/** Answers questions about etcd's log. */
export class Truth {
  readonly steps: Step[] = [];
  readonly #byName = new Map<string, Step[]>();
  readonly #byVersion = new Map<number, Step>();
  readonly #secret: SecretVersion[];

  constructor({ commits, secret }: History) {
    this.#secret = secret;
    const stamps = new Set<string>();
    for (const commit of commits) {
      const life = this.#byName.get(commit.name) ?? [];
      const [pool, previous] = [commit.pool, life.at(-1)?.pool];
      const isRefresh = Boolean(pool && previous && stamps.has(pool.stamp) && pool.image !== previous.image);
      const step = { ...commit, previous, isRefresh };
      if (pool) stamps.add(pool.stamp);
      life.push(step);
      this.steps.push(step);
      this.#byName.set(commit.name, life);
      this.#byVersion.set(commit.version, step);
    }
  }

  stepAt(version: number) {
    return this.#byVersion.get(version);
  }

  /** The objects as they were at a version, sorted by name. */
  stateAt(version: number, color?: string) {
    return [...this.#byName.keys()]
      .sort()
      .map((name) => this.#poolAt(name, version))
      .filter((pool) => selects(color, pool));
  }

  /** Every state that a name had from one version to another. `undefined` stands for its absence. */
  statesOf(name: string, from: number, to: number) {
    const later = (this.#byName.get(name) ?? []).filter(({ version }) => version > from && version <= to);
    return [this.#poolAt(name, from), ...later.map(({ pool }) => pool)];
  }

  /** Whether the Secret named the image at some moment from one version to another. */
  secretHeld(image: string | undefined, from: number, to: number) {
    const endOf = (index: number) => this.#secret[index + 1]?.version ?? Infinity;
    return Boolean(image) && this.#secret.some((one, i) => one.image === image && one.version <= to && endOf(i) > from);
  }

  /** The version at which the Secret first named the image, or zero. */
  firstHeld(image: string | undefined) {
    return (image && this.#secret.find((one) => one.image === image)?.version) || 0;
  }

  #poolAt(name: string, version: number) {
    return this.#byName.get(name)?.findLast((step) => step.version <= version)?.pool;
  }
}
