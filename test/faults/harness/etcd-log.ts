import http, { type IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../support/until.js';
import type { Commit, SecretVersion } from '../checker/history.js';
import { readLines } from './lines.js';
import { imageIn } from './platform.js';
import { nameOfRelease, poolOfRelease } from './pools.js';

const MARKER = btoa('/cozy-apiserver/marker');
const SECRET_KEY = '/registry/secrets/cozy-system/cozystack-values';
const EVERY_KEY = { key: btoa('\0'), range_end: btoa('\0') };
const PATIENCE_SECONDS = 120;

/** The ground truth: one namespace's HelmReleases and the platform's Secret, watched in etcd itself. */
export class EtcdLog {
  readonly commits: Commit[] = [];
  readonly secret: SecretVersion[] = [];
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
    const { header, kvs } = await this.#call('kv/range', { key: btoa(SECRET_KEY) });
    this.#take({ events: [{ kv: kvs[0] }] });
    this.version = Number(header.revision);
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
      if (key === SECRET_KEY) this.secret.push({ version, image: imageIn(atob(kv.value)) });
      if (!key.startsWith(this.#prefix)) continue;
      const pool = type === 'DELETE' ? undefined : poolOfRelease(JSON.parse(atob(kv.value)), version);
      this.commits.push({ name: nameOfRelease(key.slice(this.#prefix.length)), version, pool });
    }
  }

  async #revisionAfter(method: string, body: object) {
    return Number((await this.#call(method, body)).header.revision);
  }

  #call(method: string, body: object) {
    const ask = async () => {
      const answer: any = await json(await this.#post(method, body));
      return answer.header && answer;
    };
    return until('etcd', ask, PATIENCE_SECONDS);
  }

  #post(method: string, body: object) {
    return new Promise<IncomingMessage>((resolve, reject) => {
      const options = { method: 'POST', agent: this.#agent };
      http.request(`${this.#url}/v3/${method}`, options, resolve).on('error', reject).end(JSON.stringify(body));
    });
  }
}
