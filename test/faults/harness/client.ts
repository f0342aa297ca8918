import { setTimeout as sleep } from 'node:timers/promises';
import { APPLY_PATCH, JSON_PATCH, MERGE_PATCH } from '../../support/cluster.js';
import type { Intent } from '../checker/history.js';
import { manifest, poolOfApplication } from './pools.js';
import type { Random } from './random.js';
import type { Recorder, Request } from './recorder.js';

/** Few, so that clients collide. */
const NAMES = ['a', 'b', 'c', 'd', 'e'].map((letter) => `pool-${letter}`);
const COLORS = ['red', 'blue'];
const WEIGHTS = {
  create: 3,
  update: 2,
  overwrite: 1,
  merge: 3,
  append: 5,
  apply: 2,
  refresh: 4,
  delete: 2,
  get: 3,
  list: 2,
};
const VERBS = Object.entries(WEIGHTS).flatMap(([verb, weight]) => Array<Intent['verb']>(weight).fill(verb as any));
/** After this it goes on without the answer, or all clients would soon be waiting for the same broken replica. */
const PATIENCE_MS = 300;

export const selectorOf = (color?: string) => color && `color=${color}`;

/** One caller, which sends one request after another. */
export class Client {
  readonly #name: string;
  readonly #recorder: Recorder;
  readonly #random: Random;

  constructor(name: string, recorder: Recorder, random: Random) {
    this.#name = name;
    this.#recorder = recorder;
    this.#random = random;
  }

  async work(signal: AbortSignal) {
    const calls: Promise<unknown>[] = [];
    while (!signal.aborted) {
      const verb = this.#random.pick(VERBS);
      const call =
        verb === 'list' ? this.list(this.#random.pick([undefined, ...COLORS])) : this[verb](this.#random.pick(NAMES));
      calls.push(call);
      await Promise.race([call, sleep(PATIENCE_MS)]);
      await this.#random.pause(0, 40);
    }
    await Promise.all(calls);
  }

  create(name: string) {
    const color = this.#random.pick(COLORS);
    const body = (token) => manifest(name, { cluster: token, roles: [token] }, { labels: { color } });
    return this.#call({ verb: 'create', name, color }, { method: 'POST', body });
  }

  /** A GET, and a PUT on condition of its version. */
  async update(name: string) {
    const { operation, body: read } = await this.get(name);
    if (!operation.pool) return;
    const body = (token) => ({ ...read, spec: { ...read.spec, cluster: token, roles: [...read.spec.roles, token] } });
    await this.#call({ verb: 'update', name, basedOn: operation.pool.version }, { method: 'PUT', body });
  }

  /** The dashboard's PUT, which has no version. */
  overwrite(name: string) {
    const body = (token) => manifest(name, { cluster: token, roles: [token] });
    return this.#call({ verb: 'overwrite', name }, { method: 'PUT', body });
  }

  merge(name: string) {
    const [note, color] = [this.#name, this.#random.pick(COLORS)];
    const body = (token) => ({ metadata: { labels: { color } }, spec: { cluster: token, notes: { [note]: token } } });
    return this.#call({ verb: 'merge', name, note, color }, { method: 'PATCH', type: MERGE_PATCH, body });
  }

  append(name: string) {
    const body = (token) => [
      { op: 'add', path: '/spec/roles/-', value: token },
      { op: 'replace', path: '/spec/cluster', value: token },
    ];
    return this.#call({ verb: 'append', name }, { method: 'PATCH', type: JSON_PATCH, body });
  }

  apply(name: string, color = this.#random.pick(COLORS)) {
    const body = (token) => manifest(name, { cluster: token, notes: { applied: token } }, { labels: { color } });
    const request = { method: 'PATCH', type: APPLY_PATCH, query: { fieldManager: 'applier', force: 'true' }, body };
    return this.#call({ verb: 'apply', name, note: 'applied', color }, request);
  }

  /** Half of them are on condition of the version that a GET gave, as those of the `refresh` command are. */
  async refresh(name: string) {
    const basedOn = this.#random.oneIn(2) ? (await this.get(name)).operation.pool?.version : undefined;
    const body = () => ({ metadata: { resourceVersion: basedOn?.toString() } });
    await this.#call({ verb: 'refresh', name, basedOn }, { method: 'POST', subresource: 'defaults', body });
  }

  delete(name: string) {
    return this.#call({ verb: 'delete', name }, { method: 'DELETE' });
  }

  get(name: string) {
    const anyVersion = this.#random.oneIn(4);
    return this.#call(
      { verb: 'get', name, anyVersion },
      { method: 'GET', query: anyVersion ? { resourceVersion: 0 } : {} },
    );
  }

  /** Each page may come from another replica. Gives the version, unless a page failed. */
  async list(color?: string) {
    const query = { labelSelector: selectorOf(color), limit: this.#random.pick([undefined, 2]) };
    const page = (token?: string) =>
      this.#call({ verb: 'list', color }, { method: 'GET', query: { ...query, continue: token } });
    const first = await page();
    const pools: any[] = [];
    for (let last = first; last.operation.code === 200; last = await page(last.body.metadata.continue)) {
      pools.push(...last.body.items.map(poolOfApplication));
      if (last.body.metadata.continue) continue;
      first.operation.list = { version: Number(first.body.metadata.resourceVersion), pools };
      break;
    }
    return first.operation.list?.version;
  }

  #call(intent: Intent, request: Request) {
    return this.#recorder.call(this.#random, intent, request);
  }
}
