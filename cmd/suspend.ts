import { kindSelector } from '../apis/apps/release.js';
import { HELM_RELEASES } from '../apis/helm/types.js';
import { findCondition } from '../apis/meta/types.js';
import { hostAnswered } from '../client/errors.js';
import { listObjects } from '../client/pager.js';
import { HostResource } from '../client/resource.js';
import { hostMessageOf } from '../diagnostics/cluster-reads.js';
import { isAccessDenied, withRetries } from './applications/retries.js';
import type { Operation, Session } from './session.js';
import { oneLine } from './table.js';

export const suspend: Operation = (session) => setSuspended(session, true);
export const resume: Operation = (session) => setSuspended(session, false);

async function setSuspended(session: Session, wanted: boolean): Promise<number> {
  const { api, ref } = session;
  const application = await session.read();
  const { uid = '' } = application.metadata;
  try {
    const name = session.found(await withRetries(api.signal, () => findRelease(session, uid)));
    const patch = { metadata: { uid }, spec: { suspend: wanted || null } };
    session.found(await api.patch(ref, patch, 'cozy-suspend', { type: HELM_RELEASES, name }));
  } catch (cause) {
    if (!isAccessDenied(cause) || !hostAnswered(cause, 403)) throw cause;
    const why = "since a suspension also holds off the platform's upgrades. It needs list and patch on HelmReleases";
    throw new Error(oneLine(`only an operator may suspend or resume an application, ${why}: ${hostMessageOf(cause)}`), {
      cause,
    });
  }
  const changed = (findCondition(application, 'Suspended')?.status === 'True') !== wanted;
  const done = wanted ? 'suspended' : 'resumed';
  const unchanged = wanted ? 'is suspended already' : 'is not suspended';
  return session.finish(changed ? done : unchanged, { result: changed ? done : 'unchanged' }, { application });
}

/** The name of the application's HelmRelease, which has its kind in the labels and shares its UID. */
async function findRelease({ host, ref }: Session, uid: string): Promise<string | undefined> {
  const selection = { namespace: ref.namespace, labelSelector: kindSelector(ref.kind), metadataOnly: true };
  for await (const { metadata } of listObjects(new HostResource(host, HELM_RELEASES), selection)) {
    if (metadata.uid === uid) return metadata.name;
  }
  return undefined;
}
