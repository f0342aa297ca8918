import { DEFINITIONS, type ApplicationDefinition } from '../../apis/cozystack/types.js';
import { apiVersionOf } from '../../apis/meta/types.js';
import { checkDefinition } from '../definitions/check.js';
import { compareDefinitions } from '../definitions/compare.js';
import { reportDuplicates } from './inputs.js';
import type { Manifest } from './manifest.js';
import type { PreviousVersions } from './previous.js';
import type { Report } from './report.js';

export function definitionOf({ value }: Manifest): ApplicationDefinition {
  return value as ApplicationDefinition;
}

/** `all` are the platform's definitions with these among them. */
export async function checkDefinitions(
  manifests: readonly Manifest[],
  all: readonly ApplicationDefinition[],
  previous: PreviousVersions,
  report: Report,
): Promise<void> {
  for (const manifest of manifests) {
    const source = definitionOf(manifest);
    const before = previous.get(manifest);
    const findings = await checkDefinition(source, all);
    if (before) {
      const oldFindings = await checkDefinition(definitionOf(before), all);
      for (const finding of compareDefinitions(definitionOf(before), source, oldFindings)) findings.push(finding);
    }
    for (const { severity, message, path, within } of findings)
      report.add(manifest.finding(severity, message, path, within));
    reportDuplicates(manifest, report);
    if (manifest.apiVersion === apiVersionOf(DEFINITIONS)) continue;
    report.add(manifest.finding('error', `apiVersion: must be ${apiVersionOf(DEFINITIONS)}`, ['apiVersion']));
  }
}
