import { encodeYaml } from '../../apis/codec/yaml-codec.js';
import { flowControlObjects } from '../../controlplane/flow-control.js';
import { readManifests } from '../../controlplane/manifests.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { cozystackExtras, editablePlurals, EXTRAS_NOTE } from './cozystack-extras.js';
import { generatedFile, type GeneratedFile } from './generated-file.js';
import { chartRules } from './rules.js';

const CRD = 'deploy/crds/criticalresources.yaml';

/** The files of deploy/. */
export function generatedFiles(): Promise<GeneratedFile[]> {
  const crds = readManifests(packageFile(CRD)).map(({ object }) => object);
  // The chart's template puts in the release's own names.
  const flowControl = flowControlObjects({ namespace: 'NAMESPACE', name: 'RELEASE' });
  return Promise.all([
    yamlFile('deploy/chart/files/flow-control.yaml', 'controlplane/flow-control.ts', [
      Object.fromEntries(flowControl.map((object) => [object.kind, object])),
    ]),
    yamlFile('deploy/chart/files/permissions.yaml', 'diagnostics/permissions.ts', [chartRules()]),
    // A template cannot read the default of a value that has been set.
    yamlFile('deploy/chart/files/editable.yaml', 'deploy/chart/values.yaml', [{ plurals: editablePlurals() }]),
    // A chart can read no file outside its own folder.
    yamlFile('deploy/chart/files/criticalresources.yaml', CRD, crds),
    yamlFile('deploy/cozystack-extras.yaml', 'hack/generate/cozystack-extras.ts', cozystackExtras(crds), EXTRAS_NOTE),
  ]);
}

function yamlFile(file: string, source: string, documents: unknown[], note = ''): Promise<GeneratedFile> {
  const header = `# Written by "npm run generate" from ${source}. Do not edit.\n`;
  return generatedFile(file, header + note + documents.map(encodeYaml).join('---\n'));
}
