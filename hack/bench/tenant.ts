import type { ClientRequest } from 'node:http';
import https from 'node:https';
import { APPS_GROUP, APPS_VERSION } from '../../apis/apps/release.js';
import { HELM_RELEASES } from '../../apis/helm/types.js';
import type { JsonObject } from '../../apis/meta/json.js';
import { APPLY_PATCH, MERGE_PATCH, type ApiClient } from '../../controlplane/api-client.js';
import type { ControlPlane } from '../../controlplane/control-plane.js';
import { installObjects } from '../../controlplane/manifests.js';
import { LOOPBACK } from '../../controlplane/ports.js';
import { grantObjects } from '../../controlplane/rbac.js';
import { collectionPath } from './application.js';
import { MAIN_KIND, type Kind } from './catalog.js';
import { LoadClient, type LoadRequest } from './load-client.js';
import type { Sample } from './results.js';
import { Watchers } from './watchers.js';

const ACCOUNT = 'robot';

export interface Answer extends Sample {
  /** 0 if the connection broke. */
  code: number;
}

/** Counts answers by status code, or `none`. */
export function tallyCodes(answers: Pick<Answer, 'code'>[]): Record<string, number> {
  const tally: Record<string, number> = {};
  for (const { code } of answers) tally[code || 'none'] = (tally[code || 'none'] ?? 0) + 1;
  return tally;
}

/** Creates a namespace, and a ServiceAccount that may write applications and HelmReleases there. Returns its token. */
export async function installTenant(plane: ControlPlane, namespace: string): Promise<string> {
  const rules = [{ apiGroups: [APPS_GROUP, HELM_RELEASES.group], resources: ['*'], verbs: ['*'] }];
  await installObjects(plane.admin, [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: ACCOUNT, namespace } },
    ...grantObjects(namespace, [{ kind: 'ServiceAccount', name: ACCOUNT, namespace }], rules, namespace),
  ]);
  return plane.serviceAccountToken(namespace, ACCOUNT);
}

/** A tenant's requests in its namespace, through kube-apiserver. A refusal is an answer like any other. */
export class Tenant {
  readonly api: ApiClient;
  readonly namespace: string;
  readonly #kinds: Kind[];
  readonly #client: LoadClient;
  readonly #uploads: ClientRequest[] = [];
  #answers: Answer[] = [];

  constructor(api: ApiClient, namespace: string, kinds: Kind[]) {
    this.api = api;
    this.namespace = namespace;
    this.#kinds = kinds;
    this.#client = new LoadClient(api, false);
  }

  get releases(): string {
    return collectionPath(HELM_RELEASES.group, HELM_RELEASES, this.namespace);
  }

  kind(name = MAIN_KIND): Kind {
    const kind = this.#kinds.find((one) => one.kind === name);
    if (!kind) throw new Error(`there is no definition of ${name}`);
    return kind;
  }

  collection(kind?: string): string {
    return collectionPath(APPS_GROUP, this.kind(kind), this.namespace);
  }

  /** The answers since the last call. */
  takeAnswers(): Answer[] {
    const answers = this.#answers;
    this.#answers = [];
    return answers;
  }

  async send(request: LoadRequest): Promise<Answer> {
    const start = performance.now();
    const unanswered = (): Answer => ({ code: 0, bytes: 0, ms: performance.now() - start });
    const { code, bytes, ms } = await this.#client.attempt(request).catch(unanswered);
    this.#answers.push({ code, bytes, ms });
    return { code, bytes, ms };
  }

  get(name: string, headers?: Record<string, string>): Promise<Answer> {
    return this.send({ path: `${this.collection()}/${name}`, headers });
  }

  list(): Promise<Answer> {
    return this.send({ path: this.collection() });
  }

  create(name: string, spec: JsonObject = {}, { kind = MAIN_KIND, metadata = {} } = {}): Promise<Answer> {
    return this.send({
      method: 'POST',
      path: this.collection(kind),
      body: manifest(kind, { name, ...metadata }, spec),
    });
  }

  patch(name: string, body: JsonObject): Promise<Answer> {
    const headers = { 'content-type': MERGE_PATCH };
    return this.send({ method: 'PATCH', path: `${this.collection()}/${name}`, headers, body });
  }

  apply(name: string, spec: JsonObject, manager: string): Promise<Answer> {
    const path = `${this.collection()}/${name}?fieldManager=${manager}`;
    const headers = { 'content-type': APPLY_PATCH };
    return this.send({ method: 'PATCH', path, headers, body: manifest(MAIN_KIND, { name }, spec) });
  }

  /** Opens connections ahead of a burst, by a path on which kube-apiserver spends no seat. */
  async connect(count: number): Promise<void> {
    await Promise.all(Array.from({ length: count }, () => this.api.get('/livez')));
  }

  /** Sends the first byte of a create, and no more. Returns a test of whether it has broken with no answer. */
  stallCreate(): () => boolean {
    const { port, tls } = this.api;
    const headers = { ...this.api.headers, 'content-type': 'application/json', 'content-length': 1000 };
    const options = { host: LOOPBACK, port, ...tls, agent: false, method: 'POST', path: this.collection(), headers };
    const upload = https.request(options, (response) => {
      answer.code = response.resume().statusCode ?? 0;
      answer.bytes = Number(response.headers['content-length'] ?? 0);
    });
    const answer = { code: 0, bytes: 0, ms: 0 };
    this.#answers.push(answer);
    this.#uploads.push(upload);
    upload.on('error', () => {}).write('{');
    return () => upload.destroyed && answer.code === 0;
  }

  /** Opens watches, writes `text` into an application's spec, and throws unless each watch then receives its end. */
  async editUnderWatchers(name: string, text: string, count: number, seconds: number): Promise<void> {
    const watchers = await Watchers.open(this.#client, Array<string>(count).fill(this.collection()));
    try {
      const marker = `marker-${performance.now()}`;
      const arrival = watchers.arrival(marker, count, seconds);
      await Promise.all([arrival, must(this.patch(name, { spec: { notes: text + marker } }))]);
    } finally {
      watchers.close();
    }
  }

  /** Ends its connections, stalled uploads included. */
  close(): void {
    for (const upload of this.#uploads.splice(0)) upload.destroy();
    this.api.close();
  }
}

/** Throws unless a request that a row depends on succeeds. */
export async function must(request: Promise<Answer>): Promise<void> {
  const { code } = await request;
  if (!succeeded({ code })) throw new Error(`a request that had to succeed was answered ${code || 'nothing'}`);
}

export function succeeded({ code }: Pick<Answer, 'code'>): boolean {
  return code >= 200 && code < 300;
}

function manifest(kind: string, metadata: JsonObject, spec: JsonObject): JsonObject {
  return { apiVersion: `${APPS_GROUP}/${APPS_VERSION}`, kind, metadata, spec };
}
