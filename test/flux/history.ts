import { gunzipSync } from 'node:zlib';
import { jsonEqual } from '../../apis/meta/json.js';
import type { Step } from '../support/flux-recording.js';
import { until } from '../support/until.js';
import { openWatch } from '../support/watch.js';
import { NAMESPACE_VALUES, type Tenant } from './tenant.js';

/** All resources are in one etcd, so their resourceVersions tell what came first. */
const versionOf = ({ metadata }: any) => Number(metadata.resourceVersion);

/** Helm keeps each revision in a Secret: gzipped JSON, in base64 twice. */
function helmRevision({ data }: any) {
  const packed = Buffer.from(Buffer.from(data.release, 'base64').toString(), 'base64');
  return JSON.parse(gunzipSync(packed).toString());
}

/** Watches the release, the application and Helm's own record. The result ends that, and gives every state so far. */
export async function watchHistory({ api, releases, path, secrets, stored }: Tenant) {
  const watch = (collection: string, labelSelector = '') =>
    openWatch(api, `${collection}?${new URLSearchParams({ watch: '1', resourceVersion: '0', labelSelector })}`);
  const watches = await Promise.all([watch(releases), watch(path), watch(secrets, 'owner=helm')]);
  const objectsOf = ({ events }) => events.filter(({ type }) => type !== 'DELETED').map(({ object }) => object);

  return async function stop(): Promise<(Step & { application: any })[]> {
    const last = versionOf(await api.must('get', stored));
    const hasLast = (watch) => objectsOf(watch).some((object) => versionOf(object) === last);
    await until('the last event', () => watches.slice(0, 2).every(hasLast));
    for (const watch of watches) watch.stop();
    const [states, applications, helmSecrets] = watches.map(objectsOf);

    return states
      .filter((release) => versionOf(release) <= last)
      .map((release) => {
        const revisions = helmSecrets.filter((secret) => versionOf(secret) < versionOf(release)).map(helmRevision);
        const newest = revisions.sort((a, b) => a.version - b.version).at(-1);
        const wanted = { ...NAMESPACE_VALUES, ...release.spec.values };
        return {
          generation: release.metadata.generation,
          suspend: Boolean(release.spec.suspend),
          installed: newest?.info.status === 'deployed' && jsonEqual(newest.config, wanted),
          status: release.status,
          application: applications.find((application) => versionOf(application) === versionOf(release)),
        };
      });
  };
}
