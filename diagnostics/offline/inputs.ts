import { APPS_GROUP, APPS_VERSION } from '../../apis/apps/release.js';
import { DEFINITIONS } from '../../apis/cozystack/types.js';
import { spellingDistance } from '../../openapi/validation/spelling.js';
import type { Definition } from '../../registry/apps/definitions/definition.js';
import { pathOf } from './field-paths.js';
import type { Manifest } from './manifest.js';
import { readManifests } from './read-manifests.js';
import type { Report } from './report.js';

/** The objects in the files that are to be checked. */
export interface Inputs {
  applications: Manifest[];
  /** Each has a name. */
  definitions: Manifest[];
  /** Of other API groups, or no Kubernetes objects at all. */
  others: Manifest[];
}

/** The other groups of Cozystack are four or more letters away from ours. */
const MAX_SLIP = 2;

/** Reports the files that cannot be parsed, and our objects that kubectl could not send. */
export async function readInputs(paths: readonly string[], report: Report): Promise<Inputs> {
  const { manifests, faults, foreign } = await readManifests(paths);
  for (const fault of faults) report.add(fault);
  for (const { file } of foreign) report.note(`${file}, which cannot be parsed and does not mention Cozystack`);
  const inputs: Inputs = { applications: [], definitions: [], others: [] };
  for (const manifest of manifests) {
    const isDefinition = manifest.is(DEFINITIONS);
    if (!isDefinition && manifest.group !== APPS_GROUP) inputs.others.push(manifest);
    else if (!isDefinition) inputs.applications.push(manifest);
    else if (manifest.name) inputs.definitions.push(manifest);
    else report.add(manifest.finding('error', 'metadata.name: Required value', ['metadata', 'name']));
  }
  return inputs;
}

/** A slip in `apiVersion` would make one of our objects look like another group's, and so pass unchecked. */
export function reportNearMisses(others: readonly Manifest[], served: readonly Definition[], report: Report): void {
  for (const manifest of others) {
    const { apiVersion, group, kind, value } = manifest;
    const { group: meant, version } =
      kind === DEFINITIONS.kind ? DEFINITIONS : { group: APPS_GROUP, version: APPS_VERSION };
    const isOurKind = kind === DEFINITIONS.kind || served.some((one) => one.kind === kind);
    const isSlip = spellingDistance(group || apiVersion, meant) <= MAX_SLIP;
    // A part of our group, such as "cozystack.io" or nothing at all, has no kind of the same name.
    if (isOurKind && (isSlip || meant.includes(group)) && (apiVersion || 'metadata' in value)) {
      report.add(manifest.finding('error', `apiVersion: must be ${meant}/${version}`, ['apiVersion']));
    } else if (isSlip) {
      const message = `apiVersion: this object is not checked, since the group of applications is ${meant}`;
      report.add(manifest.finding('warning', message, ['apiVersion']));
    }
  }
}

export function reportDuplicates(manifest: Manifest, report: Report): void {
  for (const path of manifest.duplicates) {
    const message = `duplicate field ${JSON.stringify(path)}: only the last one counts`;
    report.add(manifest.finding('warning', message, pathOf(manifest.value, path)));
  }
}
