import type { HelmRelease } from '../../../apis/helm/types.js';
import { field } from '../../../apis/meta/field-errors.js';
import { getPath, isNumber, jsonEqual, numericValue, withPaths, type Json } from '../../../apis/meta/json.js';
import { invalid } from '../../../apis/meta/status.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import type { Edit, ObjectVersion, Subresource, SubresourceView } from '../../generic/store/strategy.js';
import { conditionStatus } from '../status/columns.js';
import { SCALE_INFO } from './scale-info.js';

const REPLICAS = ['spec', 'replicas'];
const SCALE_TYPE = { ...SCALE_INFO, plural: 'scales', namespaced: true };

/** A Scale holds an int32, so anything else that is stored there reads as 0. */
function replicasOf(object: KubeObject): number {
  const value = getPath(object, REPLICAS);
  const count = isNumber(value) ? Number(numericValue(value)) : 0;
  return count === (count | 0) ? count : 0;
}

/** `named` is what a patch has set. It is absent for a PUT. */
function scale(body: KubeObject, { served }: ObjectVersion<HelmRelease>, named: Json | undefined): Edit {
  // Go's clients leave a count of zero out.
  const replicas = replicasOf(body);
  if (replicas < 0) {
    const error = field.invalid('spec.replicas', replicas, 'should be a non-negative integer');
    throw invalid(SCALE_TYPE, served.metadata.name ?? '', [error]);
  }
  const isNamed = getPath(named, REPLICAS) !== undefined;
  // As with the application itself, a patch that names the default stores it, and a PUT of what was read does not.
  const unchanged = named
    ? !isNamed && replicas === replicasOf(served)
    : jsonEqual(replicas, getPath(served, REPLICAS));
  if (unchanged) return { proposed: served, named: {} };
  return { proposed: withPaths(served, [[REPLICAS, replicas]]) as KubeObject, named: { spec: { replicas } } };
}

const VIEW: SubresourceView<HelmRelease> = {
  show({ served }) {
    const replicas = replicasOf(served);
    const applied = conditionStatus(served, 'Ready') === 'True';
    return { spec: { replicas: replicas || undefined }, status: { replicas: applied ? replicas : 0 } };
  },
  edit: (_context, body, version, named) => scale(body, version, named),
};

/** `scale`: the count in `spec.replicas`, as kubectl and autoscalers read and write it. */
export const SCALE: Subresource<HelmRelease> = { info: SCALE_INFO, open: () => VIEW };
