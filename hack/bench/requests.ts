import { APPS_GROUP } from '../../apis/apps/release.js';
import { withPaths, type Json, type JsonObject } from '../../apis/meta/json.js';
import type { ListMeta } from '../../apis/meta/types.js';
import { APPLY_PATCH, MERGE_PATCH } from '../../controlplane/api-client.js';
import { collectionPath, cycle, manifestOf, objectPath, type Application } from './application.js';
import type { LoadClient, LoadRequest, TimedResponse } from './load-client.js';
import { FIELD_MANAGER, SCRATCH_NAMESPACE, type Population } from './population.js';
import type { ContenderId, Sample } from './results.js';
import { TWIN_GROUP } from './twin-crd.js';
import { Watchers } from './watchers.js';

const TABLE = 'application/json;as=Table;v=v1;g=meta.k8s.io,application/json;as=Table;v=v1beta1;g=meta.k8s.io';
const PAGE_SIZE = 500;
/** A prime, so that successive requests spread over all the applications. */
const STRIDE = 7919;

/** The servers write separate sets of applications, since the others' writes would spoil our server's records. */
const WRITE_SETS: Record<ContenderId, number> = { ours: 0, crd: 0, peer: 1, floor: 2 };
const WRITE_SET_COUNT = 3;

/** Every write sets a value that no object had before, so none is a no-op. All have the same number of digits. */
let lastValue = 1_000_000;

interface TablePage {
  metadata: ListMeta;
  rows: { cells: unknown[] }[];
}

/** Builds and times the requests that are sent to one contender. */
export class Requests {
  readonly id: ContenderId;
  readonly group: string;
  readonly client: LoadClient;
  protected readonly population: Population;
  #reads = 0;
  #writes = 0;

  constructor(id: ContenderId, client: LoadClient, population: Population) {
    this.id = id;
    this.group = id === 'crd' ? TWIN_GROUP : APPS_GROUP;
    this.client = client;
    this.population = population;
  }

  list(query = ''): Promise<TimedResponse> {
    return this.client.time({ path: `${this.#collection()}${query}` });
  }

  listNamespace(): Promise<TimedResponse> {
    return this.client.time({ path: this.#collection(cycle(this.population.main, this.#nextRead()).namespace) });
  }

  /** The time is that of the requests alone, without the parsing between them. */
  async listTable(): Promise<Sample & { pages: TablePage[] }> {
    const total = { ms: 0, bytes: 0, pages: [] as TablePage[] };
    let token: string | undefined;
    do {
      const path = `${this.#collection()}?limit=${PAGE_SIZE}${token ? `&continue=${encodeURIComponent(token)}` : ''}`;
      const answer = await this.client.time({ path, headers: { accept: `${TABLE},application/json` } });
      const page = answer.json<TablePage>();
      total.ms += answer.ms;
      total.bytes += answer.bytes;
      total.pages.push(page);
      token = page.metadata.continue;
    } while (token);
    return total;
  }

  /** Every fifth get is of another kind than the main one. */
  get(query = ''): Promise<TimedResponse> {
    const { main, others } = this.population;
    const position = this.#nextRead();
    const isOther = position % 5 === 0 && others.length > 0;
    const application = isOther ? cycle(others, position / 5) : cycle(main, position);
    return this.client.time({ path: `${this.pathOf(application)}${query}` });
  }

  /** Always the same application, so that a server need not ask the host again whether the user may read it. */
  getAgain(query = ''): Promise<TimedResponse> {
    return this.client.time({ path: `${this.pathOf(cycle(this.population.main, 0))}${query}` });
  }

  /** An application that does not exist yet. */
  newApplication(): Application {
    return { ...this.writable(), namespace: SCRATCH_NAMESPACE, name: `new-${++lastValue}` };
  }

  createRequest(application: Application, labels?: Record<string, string>): LoadRequest {
    const path = this.pathOf(application).replace(/\/[^/]+$/, '');
    return { method: 'POST', path, body: this.manifestOf(application, labels) };
  }

  create(application = this.newApplication()): Promise<TimedResponse> {
    return this.client.time(this.createRequest(application));
  }

  patch(application = this.writable(), replicas = ++lastValue): Promise<TimedResponse> {
    const path = this.pathOf(application);
    const headers = { 'content-type': MERGE_PATCH };
    return this.client.time({ method: 'PATCH', path, headers, body: this.#withReplicas({}, replicas) });
  }

  apply(application = this.writable()): Promise<TimedResponse> {
    const path = `${this.pathOf(application)}?fieldManager=${FIELD_MANAGER}&force=true`;
    const headers = { 'content-type': APPLY_PATCH };
    return this.client.time({ method: 'PATCH', path, headers, body: this.#withReplicas(this.manifestOf(application)) });
  }

  /** A PUT without a resourceVersion, which a CRD would refuse. */
  update(application = this.writable()): Promise<TimedResponse> {
    const path = this.pathOf(application);
    return this.client.time({ method: 'PUT', path, body: this.#withReplicas(this.manifestOf(application)) });
  }

  delete(application: Application): Promise<TimedResponse> {
    return this.client.time({ method: 'DELETE', path: this.pathOf(application) });
  }

  watch(namespaces: string[]): Promise<Watchers> {
    const collections = namespaces.map((namespace) => this.#collection(namespace));
    return Watchers.open(this.client, collections);
  }

  /** Measures the time from sending a patch until `count` watchers have its event. */
  async timeDelivery(watchers: Watchers, application: Application, count: number): Promise<Sample> {
    const replicas = ++lastValue;
    const arrival = watchers.arrival(`"replicas":${replicas}`, count);
    const start = performance.now();
    const [end, { bytes }] = await Promise.all([arrival, this.patch(application, replicas)]);
    return { ms: end - start, bytes };
  }

  /** How many applications this contender may write to. */
  get writableCount(): number {
    return Math.floor(this.population.main.length / WRITE_SET_COUNT);
  }

  /** An application to write to. Its place among its neighbours rotates, so that each set has copies of every sample. */
  writable(position = this.#writes++ * STRIDE): Application {
    const index = position % this.writableCount;
    return cycle(this.population.main, index * WRITE_SET_COUNT + ((index + WRITE_SETS[this.id]) % WRITE_SET_COUNT));
  }

  pathOf(application: Application): string {
    return objectPath(this.group, application);
  }

  /** Where an object of this contender holds the application's spec. */
  get specPath(): string[] {
    return ['spec'];
  }

  protected manifestOf(application: Application, labels?: Record<string, string>): JsonObject {
    return manifestOf(this.group, application, labels);
  }

  #withReplicas(object: JsonObject, replicas = ++lastValue): Json {
    return withPaths(object, [[[...this.specPath, 'replicas'], replicas]]);
  }

  #nextRead(): number {
    return this.#reads++ * STRIDE;
  }

  #collection(namespace?: string): string {
    return collectionPath(this.group, cycle(this.population.main, 0).kind, namespace);
  }
}
