import { setTimeout as sleep } from 'node:timers/promises';
import type { Reply } from '../../../controlplane/api-client.js';
import { isWrite, type Intent, type Operation, type WatchSession } from '../checker/history.js';
import type { EtcdLog } from './etcd-log.js';
import { poolOfApplication, poolOfDefaults, poolsPath } from './pools.js';
import type { Random } from './random.js';
import type { Seat } from './rig.js';

export interface Request {
  method: string;
  subresource?: string;
  query?: Record<string, string | number | undefined>;
  type?: string;
  body?: (token: string) => unknown;
}

/** As in client-go. */
const MAX_RETRIES = 10;
const TIMEOUT = '3s';

/** Sends the clients' requests to either replica, and writes down what each was told. */
export class Recorder {
  readonly operations: Operation[] = [];
  readonly sessions: WatchSession[] = [];
  readonly seats: Seat[];
  readonly log: EtcdLog;
  readonly #path: string;
  readonly #ownWrites: number[];
  readonly #ceilings: Promise<unknown>[] = [];
  #serial = 0;

  constructor(seats: Seat[], log: EtcdLog, namespace: string) {
    this.seats = seats;
    this.log = log;
    this.#path = poolsPath(namespace);
    this.#ownWrites = seats.map(() => 0);
  }

  url(query: Request['query'], name?: string) {
    const given = Object.entries(query ?? {}).flatMap(([key, value]) =>
      value === undefined ? [] : [[key, `${value}`]],
    );
    return `${this.#path}${name ? `/${name}` : ''}?${new URLSearchParams(given)}`;
  }

  /** Repeats a request only on `Retry-After`, each time with a new token. Gives the last try. */
  async call(random: Random, intent: Intent, request: Request) {
    for (let retries = 0; ; retries++) {
      const operation = this.begin(random, intent);
      const reply = await this.#send(operation, request);
      this.finish(operation, reply);
      if (!operation.retryAfter || retries === MAX_RETRIES) return { operation, body: reply?.body };
      // A tenth of what was asked, so that more requests meet each fault.
      await sleep(Number(reply?.headers['retry-after']) * 100);
    }
  }

  /** Chooses the replica, and notes what is known before the request. */
  begin(random: Random, intent: Intent): Operation {
    const replica = random.between(0, this.seats.length - 1);
    const floor = Math.max(this.log.version, ...this.#ownWrites);
    const ownWrite = this.#ownWrites[replica]!;
    return { ...intent, token: `t${++this.#serial}`, replica, floor, ceiling: Infinity, ownWrite, code: 0 };
  }

  finish(operation: Operation, reply?: Pick<Reply<any>, 'code' | 'headers' | 'body'>) {
    this.operations.push(operation);
    this.#ceilings.push(this.log.revision().then((revision) => (operation.ceiling = revision)));
    if (!reply) return;
    const { code, headers, body } = reply;
    Object.assign(operation, { code, reason: body?.reason, retryAfter: 'retry-after' in headers });
    if (code >= 300 || operation.verb === 'list') return;
    if (operation.verb === 'delete') return void (operation.deletedUid = body.details.uid);
    if (operation.verb === 'refresh') operation.refreshed = poolOfDefaults(body);
    else operation.pool = poolOfApplication(body);
    this.#ownWrites[operation.replica] = Math.max(writtenVersion(operation), this.#ownWrites[operation.replica]!);
  }

  /** Waits until every operation has its ceiling. */
  async settle() {
    await Promise.all(this.#ceilings);
  }

  #send({ replica, token, verb, name }: Operation, { method, subresource, query, type, body }: Request) {
    const target = subresource ? `${name}/${subresource}` : name;
    const url = this.url({ ...query, timeout: TIMEOUT }, verb === 'create' ? undefined : target);
    const headers = type ? { 'content-type': type } : {};
    return this.seats[replica]!.client.send<any>(method, url, body?.(token), headers).catch(() => undefined);
  }
}

/** The version that an acknowledged request is known to have written, or zero. */
function writtenVersion(operation: Operation) {
  const { pool, refreshed, basedOn } = operation;
  // A refresh that finds nothing to take answers with another's version. Only a precondition tells the two apart.
  if (refreshed) return basedOn && refreshed.version !== basedOn ? refreshed.version : 0;
  return isWrite(operation) ? pool!.version : 0;
}
