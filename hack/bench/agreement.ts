import { getPath, jsonEqual, stringify, type JsonObject } from '../../apis/meta/json.js';
import type { Condition, ObjectMeta } from '../../apis/meta/types.js';
import { collectionPath, cycle, objectPath, releasePath } from './application.js';
import { REFUSED_LABEL, type BenchContext } from './context.js';
import type { Requests } from './requests.js';
import { NAMES } from './results.js';
import type { ServerId } from './servers.js';

interface Compared {
  metadata: ObjectMeta;
  spec: JsonObject;
  status?: { version?: string; conditions?: Condition[] };
}

/** A contender's objects, by request and name, without the fields that always differ, such as UIDs and times. */
export type Answers = Map<string, unknown>;

/**
 * Throws unless our server and the CRD serve the same objects and refuse bad writes. A rival that does not do the same
 * work is left out of the run. Returns a note on each bad write that the peer accepts.
 */
export async function checkAgreement(context: BenchContext): Promise<string[]> {
  const { servers, rivals, requests, population } = context;
  await checkOrdinaryUser(context);
  const reference = await readAnswers(context, requests.crd);
  const check = (id: ServerId, work: () => Promise<void>): Promise<void> =>
    rivals.require(id, 'agreement', () => servers.activate(id).then(work));

  // Every read comes before the first write.
  for (const id of servers.ids) {
    await check(id, async () => {
      const difference = firstDifference(reference, await readAnswers(context, requests[id]));
      if (difference) throw new Error(`the answers differ between ${NAMES.crd} and ${NAMES[id]}: ${difference}`);
    });
  }
  if (servers.hasFloor) await check('floor', () => checkWrites(requests.floor));
  const notes: string[] = [];
  for (const id of [...servers.ids.toReversed(), 'crd'] as const) {
    await check(id === 'crd' ? 'ours' : id, async () => {
      await checkWrites(requests[id]);
      const accepted = (await acceptedBadWrites(requests[id])).map((what) => `${NAMES[id]} accepted ${what}.`);
      if (id !== 'peer' && accepted.length > 0) throw new Error(accepted.join(' '));
      notes.push(...accepted);
    });
  }
  await population.clearScratch();
  return notes;
}

/** A member of system:masters needs no access review, so its times would flatter both servers. */
async function checkOrdinaryUser({ requests, population }: BenchContext): Promise<void> {
  const { code } = await requests.crd.client.attempt({ path: releasePath(cycle(population.main, 0)) });
  if (code !== 403) throw new Error(`the client is not bound by RBAC: its get of a HelmRelease was answered ${code}`);
}

export function firstDifference(expected: Answers, actual: Answers): string | undefined {
  const key = [...expected.keys(), ...actual.keys()].find((one) => !jsonEqual(expected.get(one), actual.get(one)));
  const show = (answers: Answers): string => stringify(answers.get(key ?? '') ?? 'nothing');
  return key && `${key} is ${show(expected)} against ${show(actual)}`;
}

async function readAnswers({ population }: BenchContext, requests: Requests): Promise<Answers> {
  const { client, group } = requests;
  const first = cycle(population.main, 0);
  const answers: Answers = new Map();
  const note = (request: string, objects: Compared[]): void => {
    answers.set(`the size of the ${request}`, objects.length);
    for (const { metadata, spec, status } of objects) {
      const conditions = status?.conditions?.map((one) => [one.type, one.status, one.reason, one.message]);
      const compared = { labels: metadata.labels, spec, version: status?.version, conditions };
      answers.set(`${metadata.namespace}/${metadata.name} in the ${request}`, compared);
    }
  };
  const items = async (path: string): Promise<Compared[]> => (await client.read<{ items: Compared[] }>(path)).items;

  for (const kind of population.kinds) note(`list of ${kind.plural}`, await items(collectionPath(group, kind)));
  note('cached list', await items(`${collectionPath(group, first.kind)}?resourceVersion=0`));
  note('list of a namespace', await items(collectionPath(group, first.kind, first.namespace)));
  note('get', [await client.read<Compared>(objectPath(group, first))]);
  note('cached get', [await client.read<Compared>(`${objectPath(group, first)}?resourceVersion=0`)]);
  const names = (await requests.listTable()).pages.flatMap(({ rows }) => rows.map(({ cells }) => String(cells[0])));
  if (names.length !== population.main.length) {
    throw new Error(`${NAMES[requests.id]} lists ${names.length} of ${population.main.length} applications`);
  }
  return answers.set('the Table', names.sort());
}

/** Checks that patch and apply take effect. A write that changed nothing would be quick, and spoil the samples. */
async function checkWrites(requests: Requests): Promise<void> {
  for (const verb of ['patch', 'apply'] as const) {
    const application = requests.writable();
    const replicasOf = (object: JsonObject): unknown => getPath(object, [...requests.specPath, 'replicas']);
    const before = replicasOf(await requests.client.read(requests.pathOf(application)));
    const after = replicasOf((await requests[verb](application)).json());
    if (after === before) throw new Error(`${NAMES[requests.id]} ignored a ${verb}`);
  }
}

async function acceptedBadWrites(requests: Requests): Promise<string[]> {
  const invalid = { ...requests.newApplication(), spec: { replicas: 'many' } };
  const refused = { [REFUSED_LABEL]: 'true' };
  const attempts = {
    'a spec that breaks the schema': requests.createRequest(invalid),
    'a create that the admission policy forbids': requests.createRequest(requests.newApplication(), refused),
  };
  const accepted = [];
  for (const [what, request] of Object.entries(attempts)) {
    if ((await requests.client.attempt(request)).code < 300) accepted.push(what);
  }
  return accepted;
}
