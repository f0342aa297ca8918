import { APPS_GROUP } from '../../apis/apps/release.js';
import { DEFINITIONS } from '../../apis/cozystack/types.js';
import { spellingDistance } from '../../openapi/validation/spelling.js';
import type { Resolution } from '../../registry/apps/definitions/resolver.js';
import { pathOf } from './field-paths.js';
import { readManifests, type Manifest } from './manifests.js';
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
  const { manifests, unreadable } = await readManifests(paths);
  for (const { foreign, ...fault } of unreadable) {
    if (foreign) report.note(`${fault.file}, which cannot be parsed and does not mention Cozystack`);
    else report.add({ ...fault, severity: 'error' });
  }
  const inputs: Inputs = { applications: [], definitions: [], others: [] };
  for (const manifest of manifests) {
    const isDefinition = manifest.is(DEFINITIONS);
    if (!isDefinition && manifest.group !== APPS_GROUP) inputs.others.push(manifest);
    else if (manifest.inArray)
      report.add(manifest.finding('error', 'kubectl reads no plain array: make these the items of a List'));
    else if (!isDefinition) inputs.applications.push(manifest);
    else if (manifest.name) inputs.definitions.push(manifest);
    else report.add(manifest.finding('error', 'metadata.name: Required value', ['metadata', 'name']));
  }
  return inputs;
}

/** A slip in `apiVersion` would make one of our objects look like another group's, and so pass unchecked. */
export function reportNearMisses(others: readonly Manifest[], { served }: Resolution, report: Report): void {
  for (const manifest of others) {
    const { apiVersion, kind } = manifest;
    const [group = ''] = apiVersion.split('/');
    const meant = kind === DEFINITIONS.kind ? DEFINITIONS.group : APPS_GROUP;
    const isOurKind = kind === DEFINITIONS.kind || served.some((one) => one.kind === kind);
    const advice = `the group of ${isOurKind ? kind : 'applications'} is ${meant}`;
    if (isOurKind && !apiVersion.includes('/') && ('metadata' in manifest.value || apiVersion)) {
      const problem = apiVersion ? 'must be GROUP/VERSION' : 'Required value';
      report.add(manifest.finding('error', `apiVersion: ${problem}: ${advice}`, ['apiVersion']));
    } else if (spellingDistance(group, meant) <= MAX_SLIP) {
      report.add(
        manifest.finding('warning', `apiVersion: this object is not checked, since ${advice}`, ['apiVersion']),
      );
    }
  }
}

export function reportDuplicates(manifest: Manifest, report: Report): void {
  for (const path of manifest.duplicates) {
    const message = `duplicate field ${JSON.stringify(path)}: only the last one counts`;
    report.add(manifest.finding('warning', message, pathOf(manifest.value, path)));
  }
}
