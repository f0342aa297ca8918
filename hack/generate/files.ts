import { format, resolveConfig } from 'prettier';
import { encodeYaml } from '../../apis/codec/yaml-codec.js';
import { flowControlObjects } from '../../controlplane/flow-control.js';
import { readManifests } from '../../controlplane/manifests.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { cozystackExtras, editablePlurals, EXTRAS_NOTE } from './cozystack-extras.js';
import { chartRules } from './rules.js';

type GeneratedFile = { path: string; text: string };

const CRD = 'deploy/crds/criticalresources.yaml';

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

async function yamlFile(file: string, source: string, documents: unknown[], note = ''): Promise<GeneratedFile> {
  const path = packageFile(file);
  const header = `# Written by "npm run generate" from ${source}. Do not edit.\n`;
  const text = header + note + documents.map(encodeYaml).join('---\n');
  return { path, text: await format(text, { ...(await resolveConfig(path)), filepath: path }) };
}
