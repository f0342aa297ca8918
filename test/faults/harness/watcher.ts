import type { Pool, WatchSession } from '../checker/history.js';
import { positionOf } from '../checker/watches.js';
import { Client, selectorOf } from './client.js';
import { readLines } from './lines.js';
import { poolOfApplication } from './pools.js';
import type { Random } from './random.js';
import type { Recorder, Request } from './recorder.js';

export interface WatcherStyle {
  /** Where its first version comes from: a list, a watch with `sendInitialEvents`, or some time in the past. */
  start: 'list' | 'stream' | 'past';
  color?: string;
  /** The longest wait before it resumes. */
  awayMs: number;
}

/** Behaves as an informer: resumes from its last version on either replica, and starts over after a 410. */
export class Watcher {
  readonly #name: string;
  readonly #style: WatcherStyle;
  readonly #recorder: Recorder;
  readonly #random: Random;
  readonly #lister: Client;
  #session?: WatchSession;

  constructor(name: string, style: WatcherStyle, recorder: Recorder, random: Random) {
    this.#name = name;
    this.#style = style;
    this.#recorder = recorder;
    this.#random = random;
    this.#lister = new Client(name, recorder, random);
    // So that a watcher that never gets going is judged too.
    recorder.sessions.push({ watcher: name, from: 0, events: [], expired: true });
  }

  get position() {
    return this.#session ? positionOf(this.#session) : 0;
  }

  async work(signal: AbortSignal) {
    while (!signal.aborted) {
      if (this.#session?.expired === false) await this.#resume(this.#session, signal);
      else await this.#startOver(signal);
      await this.#random.pause(10, this.#style.awayMs);
    }
  }

  async #startOver(signal: AbortSignal) {
    const { start, color } = this.#style;
    if (start === 'stream') return this.#stream(signal);
    const recent = this.#recorder.log.commits.slice(-200);
    const goBack = start === 'past' && recent.length && !this.#random.oneIn(3);
    const version = goBack ? this.#random.pick(recent).version : await this.#lister.list(color);
    if (version) this.#open(version);
  }

  #open(from: number) {
    this.#session = { watcher: this.#name, color: this.#style.color, from, events: [], expired: false };
    this.#recorder.sessions.push(this.#session);
    return this.#session;
  }

  #resume(session: WatchSession, signal: AbortSignal) {
    const replica = this.#random.between(0, this.#recorder.seats.length - 1);
    return this.#watch(replica, { resourceVersion: positionOf(session) }, signal, (event) => record(session, event));
  }

  /** The initial events are judged as a list. */
  #stream(signal: AbortSignal) {
    const operation = this.#recorder.begin(this.#random, { verb: 'list', color: this.#style.color });
    const query = { sendInitialEvents: 'true', resourceVersionMatch: 'NotOlderThan' };
    const pools: Pool[] = [];
    let session: WatchSession | undefined;
    return this.#watch(operation.replica, query, signal, ({ type, object }) => {
      if (session) return record(session, { type, object });
      if (type === 'ADDED') pools.push(poolOfApplication(object));
      if (type !== 'BOOKMARK') return;
      session = this.#open(Number(object.metadata.resourceVersion));
      operation.list = { version: session.from, pools };
      this.#recorder.finish(operation, { code: 200, headers: {}, body: undefined });
    });
  }

  async #watch(replica: number, query: Request['query'], signal: AbortSignal, take: (event: any) => void) {
    const url = this.#recorder.url({
      ...query,
      watch: 'true',
      allowWatchBookmarks: 'true',
      labelSelector: selectorOf(this.#style.color),
      timeoutSeconds: this.#random.between(1, 10),
    });
    const patienceMs = this.#random.between(100, 15_000);
    const response = await this.#recorder.seats[replica]!.client.open('GET', url).catch(() => undefined);
    if (response?.statusCode !== 200 || signal.aborted) return void response?.destroy();
    const hangUp = () => response.destroy();
    const timer = setTimeout(hangUp, patienceMs);
    signal.addEventListener('abort', hangUp);
    await readLines(response, take);
    signal.removeEventListener('abort', hangUp);
    clearTimeout(timer);
  }
}

function record(session: WatchSession, { type, object }: any) {
  if (type === 'ERROR') return void (session.expired ||= object.code === 410);
  const version = Number(object.metadata.resourceVersion);
  session.events.push(type === 'BOOKMARK' ? { type, version } : { type, version, pool: poolOfApplication(object) });
}
