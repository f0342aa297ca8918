import { expect } from 'chai';
import { APPLY_PATCH, JSON_PATCH, testCluster, type ApiClient } from '../../../support/cluster.js';
import { appsPath, definition } from '../../../support/objects.js';
import { sequences, SPEC_SCHEMA, type Step } from './sequences.js';

const SEQUENCES = Number(process.env.APPLY_SEQUENCES ?? 25);
const SEED = Number(process.env.APPLY_SEED ?? 1);
const AT_ONCE = 4;
const KIND = 'Gadget';

const apiVersionIn = (path: string) => path.split('/').slice(2, 4).join('/');
const isApply = ({ verb }: Step) => verb === 'apply' || verb === 'force';
const versionOf = ({ body }: { body: any }) => body.metadata.resourceVersion;

/** One object, on this server or as a custom resource. */
class Subject {
  readonly #client: ApiClient;
  readonly #collection: string;
  readonly #name: string;
  #current: any;

  constructor(client: ApiClient, collection: string, name: string) {
    this.#client = client;
    this.#collection = collection;
    this.#name = name;
  }

  async write(step: Step, { dryRun = false } = {}) {
    const reply = await this.#send(step, `fieldManager=${step.manager}${dryRun ? '&dryRun=All' : ''}`);
    if (reply.code < 300 && !dryRun) this.#current = reply.body;
    return reply;
  }

  read() {
    return this.#client.get<any>(`${this.#collection}/${this.#name}`);
  }

  #send({ verb, metadata, spec, without = [], operations }: Step, query: string) {
    const apiVersion = apiVersionIn(this.#collection);
    const manifest = { apiVersion, kind: KIND, metadata: { name: this.#name, ...metadata }, spec };
    const path = `${this.#collection}/${this.#name}?${query}`;
    switch (verb) {
      case 'create':
        return this.#client.post<any>(`${this.#collection}?${query}`, manifest);
      case 'apply':
      case 'force':
        return this.#client.patch<any>(`${path}&force=${verb === 'force'}`, manifest, APPLY_PATCH);
      case 'merge':
        return this.#client.patch<any>(path, { metadata, spec });
      case 'json':
        return this.#client.patch<any>(path, operations, JSON_PATCH);
      case 'put': {
        const read = this.#current;
        const edited = Object.entries({ ...read.spec, ...spec }).filter(([key]) => !without.includes(key));
        const body = { ...read, metadata: { ...read.metadata, ...metadata }, spec: Object.fromEntries(edited) };
        return this.#client.put<any>(path, body);
      }
    }
  }
}

/** What must agree. The order of entries follows from their times, and that of causes is random in Kubernetes. */
function outcome({ code, body }: { code: number; body: any }) {
  const anyGroup = (text: string) => text.replaceAll(/ using \S+\/v1alpha1/g, '');
  if (code === 409) {
    const causes = body.details.causes.map((cause: any) => anyGroup(`${cause.reason} ${cause.field} ${cause.message}`));
    return { code, message: anyGroup(body.message), causes: causes.sort() };
  }
  if (code >= 300) return { code };
  const { labels, annotations, finalizers, managedFields = [] } = body.metadata;
  const owners = managedFields.map((entry: any) => [`${entry.manager} ${entry.operation}`, entry.fieldsV1]);
  return { code, spec: body.spec, labels, annotations, finalizers, owners: Object.fromEntries(owners) };
}

/** Kubernetes turns a container that pruning emptied into a null, and then refuses its own result. */
function failsOnItsOwnNull(step: Step, { code, body }: { code: number; body: any }) {
  return isApply(step) && code === 422 && /Invalid value: "null"/.test(body.message);
}

async function setUp() {
  const cluster = await testCluster();
  const gadgets = definition(KIND, SPEC_SCHEMA);
  const server = await cluster.server();
  await cluster.define(gadgets);
  return { cluster, server, twin: await cluster.twin(gadgets), namespace: await cluster.namespace() };
}

describe('field ownership, next to a CRD with the same schema', () => {
  it(`agrees at each step of ${SEQUENCES} random sequences of writes`, async function () {
    this.timeout(120_000 + SEQUENCES * 2000);
    const { cluster, server, twin, namespace } = await setUp();
    const tally: Record<string, number> = {};

    async function replay(steps: Step[], name: string) {
      const ours = new Subject(server.admin, appsPath(namespace, 'gadgets'), name);
      const theirs = new Subject(cluster.admin, twin.path(namespace), name);
      for (const [index, step] of steps.entries()) {
        const story = `seed ${SEED}, ${name}: ${JSON.stringify(steps.slice(0, index + 1))}\n`;
        const expected = await theirs.write(step);
        const excused = failsOnItsOwnNull(step, expected);
        const actual = await ours.write(step, { dryRun: excused });
        if (excused) expect(actual.code, story + actual.text).to.equal(200);
        else expect(outcome(actual), story + (actual.body.message ?? '')).to.deep.equal(outcome(expected));
        if (isApply(step) && expected.code < 300) {
          const [theirsAgain, oursAgain] = [await theirs.write(step), await ours.write(step)];
          expect(outcome(oursAgain), `${story}repeated`).to.deep.equal(outcome(theirsAgain));
          if (versionOf(theirsAgain) === versionOf(expected)) {
            expect(versionOf(oursAgain), `${story}repeated, and written again`).to.equal(versionOf(actual));
          }
        }
        const kind = excused ? 'emptied container' : `${step.verb} ${expected.code}`;
        tally[kind] = (tally[kind] ?? 0) + 1;
      }
      expect(outcome(await ours.read()), `${name}, read back`).to.deep.equal(outcome(await theirs.read()));
    }

    const queue = sequences(SEQUENCES, SEED).entries();
    const worker = async () => {
      for (const [index, steps] of queue) await replay(steps, `s${index}`);
    };
    await Promise.all(Array.from({ length: AT_ONCE }, worker));

    expect(tally).to.include.keys('apply 200', 'apply 409', 'force 200', 'put 200', 'merge 200', 'json 200');
    if (process.env.APPLY_SEQUENCES) console.log(Object.fromEntries(Object.entries(tally).sort()));
  });

  it('agrees while kubectl moves from client-side to server-side apply', async function () {
    this.timeout(120_000);
    const { cluster, twin, namespace } = await setUp();
    const moves = [
      { flags: [], spec: { size: 'a', env: { x: 'a<b', y: 'a' }, tags: ['x'] } },
      { flags: ['--server-side'], spec: { size: 'b', env: { x: 'a<b' } } },
    ];
    async function history(collection: string) {
      const apiVersion = apiVersionIn(collection);
      const outcomes = [];
      for (const { flags, spec } of moves) {
        const manifest = { apiVersion, kind: KIND, metadata: { name: 'a', namespace }, spec };
        const { status, stderr } = await cluster.kubectl(['apply', '-f', '-', ...flags], manifest);
        expect(status, stderr).to.equal(0);
        const { code, text } = await cluster.admin.get(`${collection}/a`);
        outcomes.push(outcome({ code, body: JSON.parse(text.replaceAll(apiVersion, 'VERSION')) }));
      }
      return outcomes;
    }
    expect(await history(appsPath(namespace, 'gadgets'))).to.deep.equal(await history(twin.path(namespace)));
  });
});
