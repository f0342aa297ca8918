import { setTimeout as sleep } from 'node:timers/promises';
import pino from 'pino';
import { Registry } from 'prom-client';
import { HELM_RELEASES, type HelmRelease } from '../../apis/helm/types.js';
import { messageOf } from '../../apis/meta/status.js';
import { objectKey } from '../../apis/meta/types.js';
import { HostClient } from '../../client/client.js';
import { Informer } from '../../client/informer.js';
import { HostResource } from '../../client/resource.js';
import { LOG_FORMAT } from '../../client/telemetry.js';
import { WorkQueue } from '../../client/work-queue.js';
import type { ControlPlane } from '../control-plane.js';
import { planReconciliation, type ReleaseStatus } from './reconciliation.js';

/** How long an install or an upgrade takes: long enough for a script that forgets to wait to notice. */
const HELM_ACTION_MS = 1000;
const WORKERS = 100;
const DEBOUNCE_MS = 25;
const FLUX_FINALIZER = 'finalizers.fluxcd.io';

type Releases = HostResource<HelmRelease>;

/** Stands in for helm-controller until the signal aborts. It writes the status of HelmReleases, and installs nothing. */
export async function simulateFlux(plane: ControlPlane, signal: AbortSignal): Promise<void> {
  const destination = pino.destination({ dest: plane.file('logs', 'simulated-flux.log'), sync: true });
  const log = pino({ ...LOG_FORMAT, timestamp: pino.stdTimeFunctions.isoTime }, destination);
  const identity = { tls: { ca: plane.pki.ca.cert }, headers: { authorization: `Bearer ${plane.adminToken}` } };
  const client = new HostClient({ server: new URL(plane.url), current: () => Promise.resolve(identity) });
  const releases: Releases = new HostResource(client, HELM_RELEASES);

  const queue = new WorkQueue({
    debounceMs: DEBOUNCE_MS,
    workers: WORKERS,
    handle: (key) => reconcile(releases, key, signal),
    onError: (key, error) => log.warn({ release: key, why: messageOf(error) }, 'cannot reconcile; will try again'),
    signal,
  });
  const informer = new Informer(releases, { log, metrics: new Registry() }, { metadataOnly: true });
  informer.onChange((release) => release && queue.add(objectKey(release.metadata)));
  informer.start(signal);
  await informer.whenCurrent(signal);
}

async function reconcile(releases: Releases, key: string, signal: AbortSignal): Promise<void> {
  const [namespace = '', name = ''] = key.split('/');
  const release = await releases.get(namespace, name, { signal });
  if (!release) return;
  if (release.metadata.deletionTimestamp) return removeFluxFinalizer(releases, release, signal);

  const plan = planReconciliation(release);
  if (plan?.during) {
    await writeStatus(releases, release, plan.during, signal);
    await sleep(HELM_ACTION_MS, undefined, { signal });
  }
  if (plan) await writeStatus(releases, release, plan.after(), signal);
}

/** An edit in the meantime is no conflict, but a new release of the same name must not get this one's status. */
async function writeStatus(
  releases: Releases,
  { metadata: { namespace, name, uid } }: HelmRelease,
  status: ReleaseStatus,
  signal: AbortSignal,
): Promise<void> {
  await releases.client.request({
    method: 'PATCH',
    path: `${releases.path(namespace, name)}/status`,
    headers: { 'content-type': 'application/json-patch+json' },
    body: [
      { op: 'test', path: '/metadata/uid', value: uid },
      { op: 'add', path: '/status', value: status },
    ],
    signal,
  });
}

/**
 * A release that was copied from a real cluster has this finalizer. It is never added here, because the data outlasts
 * this process, and a later `dev` without the simulation could then delete nothing.
 */
async function removeFluxFinalizer(releases: Releases, { metadata }: HelmRelease, signal: AbortSignal): Promise<void> {
  const { namespace = '', name = '', resourceVersion = '', finalizers = [] } = metadata;
  if (!finalizers.includes(FLUX_FINALIZER)) return;
  const others = finalizers.filter((finalizer) => finalizer !== FLUX_FINALIZER);
  await releases.mergePatch(namespace, name, { metadata: { resourceVersion, finalizers: others } }, { signal });
}
