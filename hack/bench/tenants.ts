import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../apis/meta/status.js';
import type { ControlPlane } from '../../controlplane/control-plane.js';
import { installPlatform } from '../../controlplane/platform.js';
import { Replica } from '../../controlplane/replica.js';
import type { Catalog } from './catalog.js';
import { Observer } from './observer.js';
import type { BenchOptions } from './options.js';
import { peakMiB } from './process-usage.js';
import type { TenantResult } from './results.js';
import { reasonOf } from './rivals.js';
import { Servers } from './servers.js';
import type { Scene, TenantRow } from './tenant-rows.js';
import { installTenant, must, tallyCodes, Tenant, type Answer } from './tenant.js';
import { atMost, ifMeasured, type Verdict } from './verdict.js';

/** The other tenant's applications: those that it gets and patches in a loop, and one whose changes it watches. */
const LOOPED = ['a', 'b', 'c', 'd', 'e'];
const WATCHED = 'watched';

/** A row that takes longer has wedged the server. */
const ROW_SECONDS = 90;
const EVENT_SECONDS = 5;
/** The observer goes on for this long after the first tenant's last answer, since the watch event comes later. */
const AFTERMATH_MS = 1000;
const MEMORY_INTERVAL_MS = 100;
const MAX_HELD_MS = 100;

interface TenantsContext {
  plane: ControlPlane;
  servers: Servers;
  options: BenchOptions;
  first: Tenant;
  other: Tenant;
  otherToken: string;
  progress: (step: string) => void;
}

/** Measures what one tenant feels while another does each chosen row. The control plane must be empty. */
export async function* measureTenants(
  plane: ControlPlane,
  catalog: Catalog,
  options: BenchOptions,
  progress: (step: string) => void,
): AsyncGenerator<TenantResult> {
  await installPlatform(plane, catalog.manifests);
  const install = async (namespace: string): Promise<[Tenant, string]> => {
    const token = await installTenant(plane, namespace);
    return [new Tenant(plane.client({ token }), namespace, catalog.kinds), token];
  };
  const [[first], [other, otherToken]] = await Promise.all([install('tenant-first'), install('tenant-other')]);
  const servers = new Servers(plane, options);
  for (const row of options.tenantRows) {
    progress(row.id);
    for (const { releases } of [first, other]) await plane.admin.must('delete', releases);
    yield await measureRow({ plane, servers, options, first, other, otherToken, progress }, row);
  }
}

/** Runs one row against a new process of the server. Whatever that process does, the row has a result. */
async function measureRow(context: TenantsContext, row: TenantRow): Promise<TenantResult> {
  const { plane, servers, first, other } = context;
  const { id, title, mustBe } = row;
  const result: TenantResult = { id, title, mustBe, codes: {}, largestAnswerBytes: 0, verdicts: [] };
  const scene = sceneOf(context);
  const observer = new Observer();
  // The peak of a process that has crashed cannot be read.
  const readPeak = (): void => void (result.peakMiB = servers.peakMiB().ours ?? result.peakMiB);
  const sampler = setInterval(readPeak, MEMORY_INTERVAL_MS);

  const run = async (): Promise<void> => {
    await servers.activate('ours');
    for (const name of [...LOOPED, WATCHED]) await must(other.create(name));
    await row.prepare?.(scene);
    await servers.whenIdle();
    first.takeAnswers();
    await observer.start({
      ca: plane.pki.ca.cert,
      hostPort: plane.port,
      serverPort: servers.replica('ours').port,
      token: context.otherToken,
      namespace: other.namespace,
      kinds: [other.kind()],
      names: LOOPED,
    });
    try {
      result.verdicts = await servers.profile('ours', id.replace('/', '-'), () => row.act(scene));
      await sleep(AFTERMATH_MS);
      await scene.checkOtherWatch();
    } finally {
      result.observed = await observer.stop();
    }
  };
  try {
    await servers.supervise('ours', ROW_SECONDS, run);
  } catch (error) {
    context.progress(`${id} failed: ${messageOf(error)}`);
    result.failure = reasonOf(error);
  }
  const answers = first.takeAnswers();
  result.codes = tallyCodes(answers);
  result.largestAnswerBytes = Math.max(0, ...answers.map(({ bytes }) => bytes));
  readPeak();
  result.verdicts.push(...judgeRow(row, result, answers));

  clearInterval(sampler);
  for (const client of [observer, first, other]) client.close();
  await servers.stopAll();
  return result;
}

function sceneOf({ plane, options, first, other }: TenantsContext): Scene {
  return {
    tenant: first,
    sized: (full) => Math.ceil((full * options.tenantLoad) / 100),
    checkOtherWatch: () =>
      other.editUnderWatchers(WATCHED, '', 1, EVENT_SECONDS).catch((cause) => {
        throw new Error(`the other tenant's edit or watch: ${messageOf(cause)}`, { cause });
      }),
    async peakOfNewReplica() {
      const replica = await Replica.spawn(plane);
      try {
        await replica.whenReady();
        return peakMiB(replica.process) ?? NaN;
      } finally {
        await replica.kill();
      }
    },
  };
}

/** The targets that every row has, and the row's own limits. */
function judgeRow({ codes, limits = {} }: TenantRow, result: TenantResult, answers: Answer[]): Verdict[] {
  const { observed, failure } = result;
  const failures = observed && Object.values(observed.failures).reduce((sum, count) => sum + count, 0);
  return [
    ...ifMeasured("the other tenant's worst request, ms", observed?.worstMs, limits.worstMs),
    ...ifMeasured("the other tenant's worst get, ms", observed?.worstGetMs, limits.worstGetMs),
    ...ifMeasured('peak memory, MiB', result.peakMiB, limits.peakMiB),
    ...ifMeasured('event loop held, ms', observed?.heldMs, MAX_HELD_MS),
    ...ifMeasured("the other tenant's failures", failures, 0),
    atMost('unexpected answers', answers.filter(({ code }) => !codes.includes(code)).length, 0),
    atMost('crashed, wedged or cut short', failure === undefined ? 0 : 1, 0),
  ];
}
