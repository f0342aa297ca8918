import { HISTORY_SUBRESOURCE } from '../apis/apps/release.js';
import { RECONCILE_ANNOTATIONS } from '../apis/helm/types.js';
import type { Application } from '../registry/apps/mapping.js';
import { readinessOf, whyNotNow } from './applications/readiness.js';
import type { Session, SessionOptions } from './session.js';

export async function retry(
  session: Session,
  { force = false }: SessionOptions & { force?: boolean },
): Promise<number> {
  const { api, ref, name } = session;
  // The servers that lack it accept the annotations, and ignore them.
  api.requireSubresource(HISTORY_SUBRESOURCE, 'Those pass no request on to Flux');
  const before = await session.read();
  const obstacle = whyNotNow(readinessOf(before), true);
  if (obstacle) throw new Error(`Flux would not try ${name} again: ${obstacle}`);

  const keys = RECONCILE_ANNOTATIONS;
  const token = new Date().toISOString();
  // Without the reset, a release that has used up its retries would stay Stalled.
  const annotations = { [keys.request]: token, [keys.reset]: token, ...(force && { [keys.force]: token }) };
  const application = session.found(await api.patch(ref, { metadata: { annotations } }, 'cozy-retry'));

  // Somebody's later request replaces ours, so any that is not known to be earlier will do.
  const earlier = [
    undefined,
    before.status?.lastHandledReconcileAt,
    application.status?.lastHandledReconcileAt,
    before.metadata.annotations?.[keys.request],
  ];
  const isHandled = ({ status }: Application): boolean =>
    status?.lastHandledReconcileAt === token || !earlier.includes(status?.lastHandledReconcileAt);
  const report = { result: 'requested', force, requestedAt: token };
  return session.finish(force ? 'forced upgrade requested' : 'retry requested', report, { application, isHandled });
}
