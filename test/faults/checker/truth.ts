import type { Commit, Pool } from './history.js';

export interface Step extends Commit {
  previous?: Pool;
}

export const selects = (color: string | undefined, pool: Pool | undefined): pool is Pool =>
  pool !== undefined && (color === undefined || pool.color === color);

/** Answers questions about etcd's log. */
export class Truth {
  readonly steps: Step[] = [];
  readonly #byName = new Map<string, Step[]>();
  readonly #byVersion = new Map<number, Step>();

  constructor(commits: Commit[]) {
    for (const commit of commits) {
      const life = this.#byName.get(commit.name) ?? [];
      const step = { ...commit, previous: life.at(-1)?.pool };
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

  #poolAt(name: string, version: number) {
    return this.#byName.get(name)?.findLast((step) => step.version <= version)?.pool;
  }
}
