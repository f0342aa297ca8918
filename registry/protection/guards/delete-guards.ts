import { HELM_RELEASES } from '../../../apis/helm/types.js';
import { NAMESPACES } from '../../../apis/meta/builtin-types.js';
import { readFailure } from '../../../client/errors.js';
import { HostResource } from '../../../client/resource.js';
import type { DeleteGuard, Deletion } from '../../generic/store/deletion.js';
import { CriticalGuard } from '../critical/guard.js';
import type { LookupParts } from '../critical/served-types.js';
import { externalManagerGuard } from './external-manager.js';
import { referencesGuard } from './references.js';

/** Everything that may refuse the delete of an object that this server serves. To add a rule, list its guard here. */
export function deleteGuards(parts: LookupParts, options: { criticalResources: boolean }): DeleteGuard[] {
  const { host, catalog } = parts;
  const namespaces = new HostResource(host, NAMESPACES);
  return [
    unlessNamespaceTerminates(externalManagerGuard, namespaces),
    unlessNamespaceTerminates(referencesGuard(catalog, new HostResource(host, HELM_RELEASES)), namespaces),
    ...(options.criticalResources ? [new CriticalGuard(parts)] : []),
  ];
}

/** Waives a guard in a terminating namespace, so that it can finish. Reads the namespace only if the guard refuses. */
function unlessNamespaceTerminates(guard: DeleteGuard, namespaces: HostResource): DeleteGuard {
  async function terminates({ context: { signal }, backing }: Deletion): Promise<boolean> {
    const namespace = await namespaces
      .get('', backing.metadata.namespace ?? '', { signal, metadataOnly: true })
      .catch((error: unknown) => {
        throw readFailure('the namespace', error);
      });
    return Boolean(namespace?.metadata.deletionTimestamp);
  }

  return {
    async reasonToKeep(deletion) {
      let why: string | undefined;
      try {
        why = await guard.reasonToKeep(deletion);
      } catch (error) {
        if (await terminates(deletion).catch(() => false)) return undefined;
        throw error;
      }
      return why && !(await terminates(deletion)) ? why : undefined;
    },
  };
}
