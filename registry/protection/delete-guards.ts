import type { HostResource } from '../../client/resource.js';
import { readFailure } from '../../client/unavailable.js';
import type { DeleteGuard, Deletion } from '../generic/store/deletion.js';

/** The guard, except that it never holds up a namespace that is being deleted. That is read only when it matters. */
export function unlessNamespaceTerminates(guard: DeleteGuard, namespaces: HostResource): DeleteGuard {
  async function terminates({ context: { signal }, backing }: Deletion): Promise<boolean> {
    const namespace = await namespaces
      .get('', backing.metadata.namespace ?? '', { signal, metadataOnly: true })
      .catch((error: unknown) => {
        throw readFailure('the namespace', error);
      });
    return Boolean(namespace?.metadata.deletionTimestamp);
  }

  return {
    async objection(deletion) {
      let why: string | undefined;
      try {
        why = await guard.objection(deletion);
      } catch (error) {
        if (await terminates(deletion).catch(() => false)) return undefined;
        throw error;
      }
      return why && !(await terminates(deletion)) ? why : undefined;
    },
  };
}
