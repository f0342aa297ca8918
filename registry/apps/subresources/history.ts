import type { HelmRelease } from '../../../apis/helm/types.js';
import { field } from '../../../apis/meta/field-errors.js';
import { jsonEqual } from '../../../apis/meta/json.js';
import { invalid } from '../../../apis/meta/status.js';
import type { KubeObject, ResourceInfo } from '../../../apis/meta/types.js';
import type { Edit, ObjectVersion, Subresource, SubresourceView } from '../../generic/store/strategy.js';
import type { SpecHistory } from '../history/history.js';
import type { Revision } from '../history/record.js';
import { objectPath } from '../platform-defaults/fields.js';
import { HISTORY_INFO, type ShownRevision } from './history-info.js';

/** `history`: a GET shows the last revisions of the spec, and a POST stores one of them again. */
export function historySubresource(info: ResourceInfo, history: SpecHistory): Subresource<HelmRelease> {
  function restore({ revision: wanted }: KubeObject, version: ObjectVersion<HelmRelease>): Edit {
    const revisions = history.revisions(version);
    const found = revisions.find(({ revision }) => jsonEqual(revision, wanted));
    if (!found) {
      const kept =
        history.limit === 0
          ? 'this server keeps no history'
          : `the revisions that are kept are ${revisions.map(({ revision }) => revision).join(', ')}`;
      const error = wanted === undefined ? field.required('revision', kept) : field.invalid('revision', wanted, kept);
      throw invalid(info, version.served.metadata.name ?? '', [error]);
    }
    const { spec, defaults = [], guessed = [] } = found;
    return {
      proposed: { ...version.served, spec },
      defaulted: defaults.map(objectPath),
      restored: { guessed },
    };
  }

  const view: SubresourceView<HelmRelease> = {
    show: (version) => ({ revisions: history.revisions(version).map(shown) }),
    edit: (_context, body, version) => restore(body, version),
  };
  return { info: HISTORY_INFO, open: () => view };
}

function shown({ revision, time, user, manager, paths, defaults, spec }: Revision): ShownRevision {
  return { revision, time, user, manager, paths, platformDefaults: defaults, spec };
}
