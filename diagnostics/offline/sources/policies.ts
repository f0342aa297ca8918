import { APPS_GROUP } from '../../../apis/apps/release.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import type { BindingObject, PolicyObject } from '../../../apiserver/admission/generic/types.js';
import {
  compileBinding,
  compilePolicy,
  withBindings,
  type BoundPolicy,
} from '../../../apiserver/admission/policy/compile.js';

/** The policies that can match applications, with their bindings, in the order in which the server runs them. */
export function bindPolicies(policies: readonly KubeObject[], bindings: readonly KubeObject[]): BoundPolicy[] {
  return withBindings(
    byName(policies).flatMap((policy) => compilePolicy(policy as PolicyObject, [APPS_GROUP])),
    byName(bindings).flatMap((binding) => compileBinding(binding as BindingObject)),
  );
}

function byName(objects: readonly KubeObject[]): KubeObject[] {
  return objects.toSorted((a, b) => ((a.metadata.name ?? '') < (b.metadata.name ?? '') ? -1 : 1));
}
