import { counted } from '../diagnostics/doctor/checks/finding.js';
import { ApplicationJudge } from '../diagnostics/offline/applications.js';
import { checkDefinitions, definitionOf } from '../diagnostics/offline/definitions.js';
import { readInputs, reportNearMisses, type Inputs } from '../diagnostics/offline/inputs.js';
import { resolveKinds, withChanges } from '../diagnostics/offline/kinds.js';
import type { Manifest } from '../diagnostics/offline/manifest.js';
import { readManifests } from '../diagnostics/offline/read-manifests.js';
import { pairVersions } from '../diagnostics/offline/previous.js';
import { Report } from '../diagnostics/offline/report.js';
import { encode, write } from './output.js';
import { githubLine, githubNotice, notJudgedLines, textLine } from './findings-report.js';
import { namespaceOf, readPlatform, readWriteSettings, requireKinds, type WriteOptions } from './offline-options.js';

export interface ValidateOptions extends WriteOptions {
  output: 'text' | 'json' | 'github';
  previous?: string[];
  strict?: boolean;
}

/** Resolves to the exit code: 1 if the server would refuse something, or under `--strict` would warn. */
export async function runValidate(paths: string[], options: ValidateOptions): Promise<number> {
  const settings = readWriteSettings(options, [...paths, ...(options.previous ?? [])]);
  const report = new Report();
  const inputs = await readInputs(paths, report);
  const { applications, definitions } = inputs;
  const platform = await readPlatform(options, { optional: applications.length === 0 || definitions.length > 0 });
  const namespace = namespaceOf(options, platform);
  const previous = pairVersions(
    [...applications, ...definitions],
    await readPrevious(options.previous ?? [], report),
    namespace,
  );
  const sources = withChanges(platform.definitions, definitions.map(definitionOf));
  const kinds = resolveKinds(sources, settings.flags);

  reportNearMisses(inputs.others, kinds.served, report);
  if (definitions.length && platform.definitions.length === 0)
    report.note('how the definitions fit those of a platform, since none was given');
  await checkDefinitions(definitions, sources, previous, report);
  if (applications.length) {
    requireKinds(sources, options);
    const judge = await ApplicationJudge.prepare(platform, { ...settings, kinds, namespace, previous }, report);
    for (const manifest of applications) await judge.judge(manifest);
  }

  const errors = report.count('error');
  if (applications.length + definitions.length + errors === 0) {
    write(process.stderr, [...report.findings.map(textLine), ...notJudgedLines(report.notJudged)]);
    throw new Error(`found no application and no ApplicationDefinition in ${paths.join(', ')}`);
  }
  print(report, inputs, options.output);
  return errors || (options.strict && report.count('warning')) ? 1 : 0;
}

/** A version that was broken must not stop the change that mends it. */
async function readPrevious(paths: readonly string[], report: Report): Promise<Manifest[]> {
  const { manifests, faults } = await readManifests(paths);
  for (const { file, severity } of faults)
    if (severity === 'error') report.note(`updates from ${file}, which cannot be read in full`);
  return manifests;
}

function print(report: Report, inputs: Inputs, output: ValidateOptions['output']): void {
  const { findings, notJudged } = report;
  const [errors, warnings] = [report.count('error'), report.count('warning')];
  const [applications, definitions] = [inputs.applications.length, inputs.definitions.length];
  const passedOver = inputs.others.length;
  if (output === 'json') {
    const result = { applications, definitions, passedOver, errors, warnings, findings, notJudged };
    return void process.stdout.write(encode(result, 'json'));
  }
  const checked = `Checked ${counted(applications, 'application')} and ${counted(definitions, 'definition')}`;
  const others = passedOver ? `, and passed over ${counted(passedOver, 'other document')}` : '';
  const summary = `${checked}${others}: ${counted(errors, 'error')}, ${counted(warnings, 'warning')}.`;
  const notes = notJudgedLines(notJudged);
  const lines =
    output === 'github'
      ? [...findings.map(githubLine), ...notes.map(githubNotice)]
      : [...findings.map(textLine), ...notes];
  write(process.stdout, [...lines, summary]);
}
