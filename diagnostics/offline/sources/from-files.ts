import { APPS_GROUP } from '../../../apis/apps/release.js';
import { DEFINITIONS } from '../../../apis/cozystack/types.js';
import { SECRETS } from '../../../apis/meta/builtin-types.js';
import { getPath } from '../../../apis/meta/json.js';
import { messageOf } from '../../../apis/meta/status.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { POLICIES, type PolicyObject } from '../../../apiserver/admission/generic/types.js';
import { compilePolicy, type BoundPolicy } from '../../../apiserver/admission/policy/compile.js';
import { NotAtHand } from '../../../apiserver/admission/standalone/cluster-objects.js';
import { PlatformValues } from '../../../registry/apps/platform-defaults/values.js';
import { VALUES_SUBJECT } from '../../cluster-reads.js';
import { dataOfManifest, isValuesSecret } from '../../values-manifest.js';
import type { Manifest } from '../manifest.js';
import { readManifests } from '../read-manifests.js';
import { describePlace } from '../report.js';
import { fileObjects } from './file-objects.js';
import type { Platform } from '../platform.js';
import { checkPolicyShape } from './policy-shape.js';
import { bindPolicies } from './policies.js';

/** Of two objects with the same name, the later one counts. Throws if a file cannot be used. */
export async function platformOfFiles(paths: readonly string[]): Promise<Platform> {
  const { manifests, faults, foreign } = await readManifests(paths);
  const broken = [...faults, ...foreign].find(({ severity }) => severity === 'error');
  if (broken) throw new Error(`${describePlace(broken)}: ${broken.message}`);
  const ofKind = (type: { group: string; kind: string }): Manifest[] =>
    lastOfEachName(manifests.filter((one) => one.is(type)));
  const secret = manifests.findLast((one) => one.is(SECRETS) && isValuesSecret(one.value));
  const values = secret && new PlatformValues(reading(secret, () => dataOfManifest(secret.value)));

  function read(kind: string, note: (text: string) => void): BoundPolicy[] {
    const [policies, bindings] = [kind, `${kind}Binding`].map((one) =>
      ofKind({ group: POLICIES.group, kind: one }).map((manifest) =>
        reading(manifest, () => checkPolicyShape(manifest.value)),
      ),
    ) as [KubeObject[], KubeObject[]];
    const bound = new Set(bindings.map((binding) => getPath(binding, ['spec', 'policyName'])));
    for (const policy of policies) {
      if (bound.delete(policy.metadata.name) || !compilePolicy(policy as PolicyObject, [APPS_GROUP]).length) continue;
      note(`the ${kind} ${policy.metadata.name}, since --platform holds no binding of it`);
    }
    for (const name of bound) note(`the ${kind} ${name as string}, since --platform holds only its binding`);
    return bindPolicies(policies, bindings);
  }

  return {
    definitions: ofKind(DEFINITIONS).map(({ value }) => value as KubeObject),
    objects: fileObjects(manifests),
    values: () => Promise.resolve(values ?? new NotAtHand(`--platform holds no ${VALUES_SUBJECT}`)),
    policies(note) {
      if (!manifests.some(({ group }) => group === POLICIES.group))
        note("the cluster's admission policies, if it has any, since --platform holds none");
      return Promise.resolve({
        mutating: read('MutatingAdmissionPolicy', note),
        validating: read(POLICIES.kind, note),
      });
    },
    user: () => Promise.resolve(undefined),
  };
}

function lastOfEachName(manifests: readonly Manifest[]): Manifest[] {
  const nameless = manifests.find(({ name }) => !name);
  if (nameless) throw new Error(`${describePlace(nameless.locate())}: the ${nameless.kind} has no metadata.name`);
  return [...new Map(manifests.map((manifest) => [manifest.name, manifest])).values()];
}

function reading<T>(manifest: Manifest, read: () => T): T {
  try {
    return read();
  } catch (cause) {
    const what = `the ${manifest.kind} ${manifest.name}`;
    throw new Error(`${describePlace(manifest.locate())}: ${what} cannot be used: ${messageOf(cause)}`, { cause });
  }
}
