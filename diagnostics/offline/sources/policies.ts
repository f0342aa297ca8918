import { APPS_GROUP } from '../../../apis/apps/release.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { byName, type BindingObject, type PolicyObject } from '../../../apiserver/admission/generic/types.js';
import {
  compileBinding,
  compilePolicy,
  withBindings,
  type BoundPolicy,
} from '../../../apiserver/admission/policy/compile.js';

/** The policies that can match applications, with their bindings, in the order in which the server runs them. */
export function bindPolicies(policies: readonly KubeObject[], bindings: readonly KubeObject[]): BoundPolicy[] {
  return withBindings(
    policies.toSorted(byName).flatMap((policy) => compilePolicy(policy as PolicyObject, [APPS_GROUP])),
    bindings.toSorted(byName).flatMap((binding) => compileBinding(binding as BindingObject)),
  );
}
