import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { pools } from '../../registry/apps/fixture.js';
import type { FaultProxy } from '../../support/fault-proxy.js';
import { parseStep } from '../../support/flux-recording.js';
import { until } from '../../support/until.js';
import { MAIN } from '../cli.js';

export const URL_PATH = 'talos.imageFactoryURL';
export const [OLD, NEW] = ['https://old', 'https://new'];

export const factory = (url: string) => `_cluster: {worker-image: {factory-url: "${url}"}}`;

export type Fleet = Awaited<ReturnType<typeof outdatedFleet>>;

/** Ready pools that got the factory `OLD`, after which the platform has moved to `NEW`. The test plays Flux. */
export async function outdatedFleet(...names: string[]) {
  const t = await pools();
  const { cluster, api, namespace } = t;
  const stored = (name: string) => `${t.releases}/kubernetes-nodes-${name}`;

  /** Writes a status, given as in a line of Flux's recording. */
  function fluxSays(name: string, line: string, message = 'as Flux says') {
    const { status } = parseStep(`0 ${line}`);
    const conditions = status.conditions.map((one) => ({
      ...one,
      message,
      lastTransitionTime: '2026-01-01T00:00:00Z',
    }));
    return api.must('patch', `${stored(name)}/status`, { status: { ...status, conditions } });
  }
  const succeed = (name: string, generation = 2) =>
    fluxSays(name, `observed=${generation} Ready=True/UpgradeSucceeded/${generation}`);
  const urlOf = async (name: string) => (await t.values(name))?.talos?.imageFactoryURL;

  async function add(name: string, spec: object = {}, metadata?: object) {
    await t.create(name, spec, metadata);
    await succeed(name, 1);
  }

  function kubeconfig({ user, via }: { user?: string; via?: FaultProxy } = {}) {
    const plane = cluster.controlPlane;
    const token = user ? plane.token(user) : plane.adminToken;
    return `--kubeconfig=${plane.kubeconfig(`${namespace}-${user}-${via?.port}`, { token }, { namespace, server: via?.url ?? plane.url })}`;
  }

  /** Starts the command with stdin open. Its context has the fleet's namespace. */
  function start(...args: string[]) {
    const child = spawn(process.execPath, [MAIN, 'refresh', kubeconfig(), ...args], { timeout: 60_000 });
    const output = { stdout: '', stderr: '' };
    for (const stream of ['stdout', 'stderr'] as const) child[stream].on('data', (chunk) => (output[stream] += chunk));
    const ended = once(child, 'close').then(([status]) => ({ status, ...output }));
    const says = (text: string) =>
      until(`"${text}"`, () => output.stderr.includes(text) || Promise.reject(new Error(output.stderr)));
    return { child, ended, says };
  }

  await cluster.setPlatformValues(factory(OLD));
  for (const name of names) await add(name, {}, { labels: { pool: name } });
  await cluster.setPlatformValues(factory(NEW));

  return {
    ...{ ...t, stored, add, fluxSays, succeed, kubeconfig, start },
    fail: (name: string) => fluxSays(name, 'observed=2 Ready=False/UpgradeFailed/2', 'no such image'),
    suspend: (name: string) => api.must('patch', stored(name), { spec: { suspend: true } }),
    urls: () => Promise.all(names.map(urlOf)),
    urlOf,
    whenMoved: (name: string) => until(`${name} to be refreshed`, async () => (await urlOf(name)) === NEW),
    /** Runs the command with nothing on stdin. */
    refresh(...args: string[]) {
      const { child, ended } = start(...args);
      child.stdin.end();
      return ended;
    },
  };
}

/** From the output of `-o json`: `name action outcome` for each application. */
export const outcomesIn = (stdout: string) =>
  JSON.parse(stdout).applications.map(({ name, action, outcome }: any) => `${name} ${action} ${outcome}`);
