import { APPS_GROUP } from '../../../apis/apps/release.js';
import type { DeleteGuard, Deletion } from '../../generic/store/deletion.js';

const EXTERNALLY_MANAGED = 'apps.cozystack.io/externally-managed';
const MAX_MANAGER_LENGTH = 256;

/** Refuses to delete an application while it, or its HelmRelease, has the externally-managed annotation. */
export const externalManagerGuard: DeleteGuard = {
  reasonToKeep: (deletion) =>
    Promise.resolve(deletion.info.group === APPS_GROUP ? describeManagers(deletion) : undefined),
};

function describeManagers({ info, object, backing }: Deletion): string | undefined {
  const marks = [
    { holder: object, lift: 'lift the mark with', resource: `${info.plural}.${info.group}` },
    { holder: backing, lift: 'have an administrator lift the mark on its HelmRelease with', resource: 'helmrelease' },
  ].flatMap(({ holder: { metadata }, lift, resource }) => {
    const manager = metadata.annotations?.[EXTERNALLY_MANAGED];
    if (manager === undefined) return [];
    const who = manager ? JSON.stringify(manager.slice(0, MAX_MANAGER_LENGTH)) : 'an unnamed manager';
    const command = `kubectl annotate -n ${metadata.namespace} ${resource} ${metadata.name} ${EXTERNALLY_MANAGED}-`;
    return `it is managed by ${who}: delete it there, or ${lift} \`${command}\``;
  });
  return marks.join('; ') || undefined;
}
