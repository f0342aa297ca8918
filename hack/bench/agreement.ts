import { jsonEqual, stringify, type JsonObject } from '../../apis/meta/json.js';
import type { Condition, ObjectMeta } from '../../apis/meta/types.js';
import { collectionPath, cycle, objectPath } from './application.js';
import { NAMES } from './results.js';
import { REFUSED_LABEL, type Stage } from './stage.js';
import type { Work } from './work.js';

interface Served {
  metadata: ObjectMeta;
  spec: JsonObject;
  status?: { version?: string; conditions?: Condition[] };
}

/** What a contender answered, by request and object, without what rightly differs: UIDs, versions, times, owners. */
export type Answers = Map<string, unknown>;

/** Throws unless the contenders give the same answers. Returns a note on each guard that the peer lacks. */
export async function checkAgreement(stage: Stage): Promise<string[]> {
  const { servers, work, population } = stage;
  const reference = await readAnswers(stage, work.crd);
  for (const id of servers.ids) {
    await servers.activate(id);
    const difference = firstDifference(reference, await readAnswers(stage, work[id]));
    if (difference) throw new Error(`the answers differ between ${NAMES.crd} and ${NAMES[id]}: ${difference}`);
  }
  const notes = [];
  for (const id of ['crd', ...servers.ids.toReversed()] as const) {
    if (id !== 'crd') await servers.activate(id);
    await checkWrites(work[id]);
    const lacking = (await lackingGuards(work[id])).map((what) => `${NAMES[id]} accepted ${what}.`);
    if (id !== 'peer' && lacking.length > 0) throw new Error(lacking.join(' '));
    notes.push(...lacking);
  }
  await population.clearScratch();
  return notes;
}

export function firstDifference(expected: Answers, actual: Answers): string | undefined {
  const key = [...expected.keys(), ...actual.keys()].find((one) => !jsonEqual(expected.get(one), actual.get(one)));
  const show = (answers: Answers): string => stringify(answers.get(key ?? '') ?? 'nothing');
  return key && `${key} is ${show(expected)} against ${show(actual)}`;
}

async function readAnswers({ population }: Stage, work: Work): Promise<Answers> {
  const { client, group } = work;
  const first = cycle(population.main, 0);
  const answers: Answers = new Map();
  const note = (request: string, objects: Served[]): void => {
    answers.set(`the size of the ${request}`, objects.length);
    for (const { metadata, spec, status } of objects) {
      const conditions = status?.conditions?.map((one) => [one.type, one.status, one.reason, one.message]);
      const essence = { labels: metadata.labels, spec, version: status?.version, conditions };
      answers.set(`${metadata.namespace}/${metadata.name} in the ${request}`, essence);
    }
  };
  const items = async (path: string): Promise<Served[]> => (await client.read<{ items: Served[] }>(path)).items;

  for (const kind of population.kinds) note(`list of ${kind.plural}`, await items(collectionPath(group, kind)));
  note('cached list', await items(`${collectionPath(group, first.kind)}?resourceVersion=0`));
  note('list of a namespace', await items(collectionPath(group, first.kind, first.namespace)));
  note('get', [await client.read<Served>(objectPath(group, first))]);
  note('cached get', [await client.read<Served>(`${objectPath(group, first)}?resourceVersion=0`)]);
  const names = (await work.listTable()).pages.flatMap(({ rows }) => rows.map(({ cells }) => String(cells[0])));
  if (names.length !== population.main.length) {
    throw new Error(`${NAMES[work.id]} lists ${names.length} of ${population.main.length} applications`);
  }
  return answers.set('the Table', names.sort());
}

/** A write that changed nothing would be quick, and worthless as a sample. */
async function checkWrites(work: Work): Promise<void> {
  for (const verb of ['patch', 'apply'] as const) {
    const application = work.writable();
    const before = await work.client.read<Served>(objectPath(work.group, application));
    const after = (await work[verb](application)).json<Served>();
    if (after.spec.replicas === before.spec.replicas) throw new Error(`${NAMES[work.id]} ignored a ${verb}`);
  }
}

async function lackingGuards(work: Work): Promise<string[]> {
  const attempts = {
    'a spec that breaks the schema': work.creation({ ...work.fresh(), spec: { replicas: 'many' } }),
    'a create that the admission policy forbids': work.creation(work.fresh(), { [REFUSED_LABEL]: 'true' }),
  };
  const lacking = [];
  for (const [what, call] of Object.entries(attempts)) {
    if ((await work.client.attempt(call)).code < 300) lacking.push(what);
  }
  return lacking;
}
