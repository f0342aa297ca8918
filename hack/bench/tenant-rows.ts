import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { APPS_GROUP, APPS_VERSION, identityLabels } from '../../apis/apps/release.js';
import { HELM_RELEASES } from '../../apis/helm/types.js';
import type { Json, JsonObject } from '../../apis/meta/json.js';
import { concurrently } from '../../client/concurrency/concurrently.js';
import { CLUSTER_KIND } from './catalog.js';
import { must, succeeded, type Answer, type Tenant } from './tenant.js';
import { atLeast, atMost, type Verdict } from './verdict.js';

/** What a row works with. */
export interface Scene {
  tenant: Tenant;
  /** Scales a count or a time by `--tenant-load`. */
  sized: (full: number) => number;
  /** Starts one more replica, and returns its peak memory once it is ready. */
  peakOfNewReplica: () => Promise<number>;
  /** Throws unless a change of the other tenant reaches that tenant's watch. */
  checkOtherWatch: () => Promise<void>;
}

export interface TenantRow {
  id: string;
  /** What the first tenant does. */
  title: string;
  mustBe: string;
  /** Runs before anything is measured, but in the same process of the server. */
  prepare?: (scene: Scene) => Promise<unknown>;
  /** Does what the title says, and judges what the first tenant can see for itself. */
  act: (scene: Scene) => Promise<Verdict[]>;
  /** The status codes that `act` may get. */
  codes: number[];
  /** Targets beyond those that every row has. */
  limits?: { worstMs?: number; worstGetMs?: number; peakMiB?: number };
}

const MIB = 2 ** 20;
const REFUSED = [400, 406, 413, 422];
/** kube-apiserver lends out an idle priority level's seats, and takes them back, at this interval. */
const SEAT_INTERVAL_MS = 10_000;

const times = <T>(count: number, make: (index: number) => T): T[] => Array.from({ length: count }, (_, i) => make(i));
const names = (count: number): string[] => times(count, (index) => `n${index}`);
const keyed = (count: number, value: Json): JsonObject => Object.fromEntries(names(count).map((key) => [key, value]));
const nested = (levels: number, leaf: Json): Json => (levels === 0 ? leaf : { a: nested(levels - 1, leaf) });
/** Random, so that compression saves little. */
const mebibyte = (): string => randomBytes(MIB * 0.75).toString('base64');

async function millisecondsOf(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

const getAll = ({ tenant, sized }: Scene, width: number): Promise<number> =>
  millisecondsOf(() => concurrently(names(sized(100)), width, () => tenant.get('db')));

const applyUsers = ({ tenant, sized }: Scene): Promise<Answer> =>
  tenant.apply('db', { users: keyed(sized(20_000), { password: 'not-a-real-one' }) }, 'robot');

const applyLongPaths = ({ tenant, sized }: Scene, manager: string): Promise<Answer> =>
  tenant.apply('db', { extra: { ['k'.repeat(20_000)]: keyed(sized(10_000), manager) } }, manager);

/** As text, since JSON.stringify would run out of stack. */
function deepRelease(tenant: Tenant, levels: number): string {
  const { kind, prefix } = tenant.kind();
  const release = {
    apiVersion: `${HELM_RELEASES.group}/${HELM_RELEASES.version}`,
    kind: HELM_RELEASES.kind,
    metadata: { name: `${prefix}deep`, labels: identityLabels(kind, 'deep') },
    spec: { interval: '5m', chartRef: { kind: 'ExternalArtifact', name: 'deep' }, values: { a: 'LISTS' } },
  };
  return JSON.stringify(release).replace('"LISTS"', '['.repeat(levels) + ']'.repeat(levels));
}

/** The ways in which one tenant could hurt the others. */
export const TENANT_ROWS: TenantRow[] = [
  {
    id: 'tenants/burst',
    title: 'Sends 100 gets at once to an idle cluster',
    mustBe: 'No slower than one by one',
    codes: [200],
    async prepare(scene) {
      await must(scene.tenant.create('db'));
      await getAll(scene, 1);
      await sleep(scene.sized(SEAT_INTERVAL_MS));
      await scene.tenant.connect(scene.sized(100));
    },
    async act(scene) {
      // The burst comes first, so that it is the one that meets the idle cluster.
      const atOnce = await getAll(scene, 100);
      return [atMost('at once ÷ one by one', atOnce / (await getAll(scene, 1)), 1)];
    },
  },
  {
    id: 'tenants/stalled-bodies',
    title: 'Opens 200 POSTs and stalls their bodies',
    mustBe: 'Others notice nothing',
    codes: [0, 408, 429, 504],
    limits: { worstMs: 250 },
    async act({ tenant, sized }) {
      const uploads = times(sized(200), () => tenant.stallCreate());
      // Only once kube-apiserver has taken back its seats does it pass them all on.
      await sleep(sized(1.5 * SEAT_INTERVAL_MS));
      return [atMost('uploads that broke with no answer', uploads.filter((hasBroken) => hasBroken()).length, 0)];
    },
  },
  {
    id: 'tenants/applies',
    title: 'Sends 20 parallel, unchanged applies of 20,000 users',
    mustBe: "Others' gets stay under 250 ms",
    codes: [200, 429],
    limits: { worstGetMs: 250 },
    prepare: (scene) => must(applyUsers(scene)),
    async act(scene) {
      const answers = await Promise.all(times(20, () => applyUsers(scene)));
      return [atLeast('applies that succeed', answers.filter(succeeded).length, 1)];
    },
  },
  ...[600, 1000].map((watchers): TenantRow => ({
    id: `tenants/watchers-${watchers}`,
    title: `Edits one object to 1 MiB under ${watchers.toLocaleString('en')} watchers`,
    mustBe: 'Under 400 MiB',
    codes: [200],
    limits: { peakMiB: 400 },
    prepare: ({ tenant }) => must(tenant.create('db')),
    act: ({ tenant, sized }) => tenant.editUnderWatchers('db', mebibyte(), sized(watchers), 30).then(() => []),
  })),
  {
    id: 'tenants/conflict',
    title: 'Conflicts over 10,000 fields under a key of 20,000 characters',
    mustBe: 'A 409 that names the first few',
    codes: [409],
    prepare: (scene) => must(applyLongPaths(scene, 'a')),
    act: async (scene) => [atMost('the answer, KiB', (await applyLongPaths(scene, 'b')).bytes / 1024, 1024)],
  },
  {
    id: 'tenants/yaml',
    title: 'Reads as YAML a 600 KB spec that is 190 levels deep',
    mustBe: 'Streamed in turns, or a quick refusal',
    codes: [200, ...REFUSED],
    prepare: ({ tenant, sized }) =>
      must(tenant.create('db', { extra: nested(188, Array<Json>(sized(300_000)).fill(1)) })),
    async act({ tenant }) {
      const answer = await tenant.get('db', { accept: 'application/yaml' });
      return succeeded(answer) ? [] : [atMost('the refusal, ms', answer.ms, 1000)];
    },
  },
  {
    id: 'tenants/managed-fields',
    title: 'Creates 100 objects with 3 MB of compressible managedFields',
    mustBe: 'Bounded: under 400 MiB',
    codes: [200, 201, ...REFUSED],
    limits: { peakMiB: 400 },
    async act({ tenant, sized }) {
      const fieldsV1 = { 'f:spec': { [`f:${'a'.repeat(3_000_000)}`]: {} } };
      const owner = { manager: 'a', operation: 'Update', apiVersion: `${APPS_GROUP}/${APPS_VERSION}` };
      const metadata = { managedFields: [{ ...owner, fieldsType: 'FieldsV1', fieldsV1 }] };
      const answers = [];
      for (const name of names(sized(100))) answers.push(await tenant.create(name, {}, { metadata }));
      await tenant.list();
      return [atLeast('objects created', answers.filter(succeeded).length, 1)];
    },
  },
  {
    id: 'tenants/node-groups',
    title: 'Sends 100,000 empty nodeGroups',
    mustBe: 'Refused early',
    codes: REFUSED,
    async act({ tenant }) {
      const { ms } = await tenant.create('cluster', { nodeGroups: keyed(100_000, {}) }, { kind: CLUSTER_KIND });
      return [atMost('the refusal, ms', ms, 1000)];
    },
  },
  {
    id: 'tenants/depth',
    title: 'Creates objects 190 to 200 levels deep',
    mustBe: 'What can be created can be edited',
    codes: [200, 201, ...REFUSED],
    async act({ tenant }) {
      const edits = [];
      for (let depth = 190; depth <= 200; depth++) {
        const created = await tenant.create(`d${depth}`, { extra: nested(depth - 2, 1) });
        if (succeeded(created)) edits.push(await tenant.patch(`d${depth}`, { metadata: { labels: { a: 'b' } } }));
      }
      const refused = edits.filter((edit) => !succeeded(edit));
      return [atLeast('objects created', edits.length, 1), atMost('edits refused', refused.length, 0)];
    },
  },
  {
    id: 'tenants/deep-release',
    title: 'Writes a HelmRelease whose values nest 9,000 deep',
    mustBe: 'It alone is unreadable',
    codes: [200, 201],
    prepare: ({ tenant }) => must(tenant.create('db')),
    async act({ tenant, checkOtherWatch }) {
      await must(tenant.send({ method: 'POST', path: tenant.releases, body: deepRelease(tenant, 9000) }));
      await checkOtherWatch();
      await tenant.get('db');
      await tenant.list();
      await tenant.send({ method: 'DELETE', path: `${tenant.releases}/${tenant.kind().prefix}deep` });
      return [];
    },
  },
  // This one is last, since kube-apiserver keeps its objects in memory long after they are deleted.
  {
    id: 'tenants/stored',
    title: 'Stores 200 applications of 1 MiB',
    mustBe: 'At most 250 MiB plus twice the stored bytes',
    codes: [201],
    async act({ tenant, sized, peakOfNewReplica }) {
      const count = sized(200);
      await concurrently(names(count), 2, (name) => tenant.create(name, { notes: mebibyte() }));
      return [atMost('peak memory of a starting replica, MiB', await peakOfNewReplica(), 250 + 2 * count)];
    },
  },
];
