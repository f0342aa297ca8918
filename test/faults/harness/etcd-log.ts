import http, { type IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../support/until.js';
import type { Commit } from '../checker/history.js';
import { readLines } from './lines.js';
import { nameOfRelease, poolOfRelease } from './pools.js';

const MARKER = btoa('/cozy-apiserver/marker');
const EVERY_KEY = { key: btoa('\0'), range_end: btoa('\0') };
const PATIENCE_SECONDS = 120;

/** The ground truth: one namespace's HelmReleases, watched in etcd itself, past the server and kube-apiserver. */
export class EtcdLog {
  readonly commits: Commit[] = [];
  /** All up to this revision has been read. */
  version = 0;
  readonly #url: string;
  readonly #prefix: string;
  readonly #agent = new http.Agent({ keepAlive: true });
  #following = true;
  #compacted = false;

  constructor(etcdUrl: string, namespace: string) {
    this.#url = etcdUrl;
    this.#prefix = `/registry/helm.toolkit.fluxcd.io/helmreleases/${namespace}/`;
  }

  async start() {
    this.version = await this.revision();
    void this.#follow();
  }

  stop() {
    this.#following = false;
    this.#agent.destroy();
  }

  /** etcd's revision now, or as soon as it is back. */
  revision() {
    return this.#revisionAfter('kv/range', { key: MARKER, count_only: true });
  }

  /** Waits until all that etcd has stored so far has been read. */
  async catchUp() {
    const revision = await this.#revisionAfter('kv/put', { key: MARKER });
    await until('the log of etcd', () => this.version >= revision || this.#compacted, PATIENCE_SECONDS);
    if (this.#compacted) throw new Error('etcd was compacted past the log, so the run cannot be judged');
  }

  async #follow() {
    while (this.#following) {
      const request = { create_request: { ...EVERY_KEY, start_revision: this.version + 1 } };
      const response = await this.#post('watch', request).catch(() => undefined);
      if (response) await readLines(response, ({ result }) => result && this.#take(result));
      await sleep(50);
    }
  }

  #take({ events = [], compact_revision }: any) {
    if (compact_revision) this.#compacted = true;
    for (const { type, kv } of events) {
      const [key, version] = [atob(kv.key), Number(kv.mod_revision)];
      this.version = version;
      if (!key.startsWith(this.#prefix)) continue;
      const pool = type === 'DELETE' ? undefined : poolOfRelease(JSON.parse(atob(kv.value)), version);
      this.commits.push({ name: nameOfRelease(key.slice(this.#prefix.length)), version, pool });
    }
  }

  #revisionAfter(method: string, body: object) {
    const ask = async () => Number(((await json(await this.#post(method, body))) as any).header.revision);
    return until('etcd', ask, PATIENCE_SECONDS);
  }

  #post(method: string, body: object) {
    return new Promise<IncomingMessage>((resolve, reject) => {
      const options = { method: 'POST', agent: this.#agent };
      http.request(`${this.#url}/v3/${method}`, options, resolve).on('error', reject).end(JSON.stringify(body));
    });
  }
}
