import type { HelmRelease } from '../apis/helm/types.js';
import { entriesOf, objectAt, withoutPaths, type JsonObject } from '../apis/meta/json.js';
import { ApplicationJudge } from '../diagnostics/offline/applications.js';
import { definitionOf } from '../diagnostics/offline/definitions.js';
import { readInputs, reportNearMisses } from '../diagnostics/offline/inputs.js';
import { resolveKinds, withChanges } from '../diagnostics/offline/kinds.js';
import { Report } from '../diagnostics/offline/report.js';
import { HISTORY_RECORD } from '../registry/apps/history/record.js';
import { RECORD_FORMAT } from '../registry/backing/records.js';
import { encode, write } from './output.js';
import { notJudgedLines, textLine } from './findings-report.js';
import { namespaceOf, readPlatform, readWriteSettings, requireKinds, type WriteOptions } from './offline-options.js';

export interface RenderOptions extends WriteOptions {
  output: 'yaml' | 'json';
  valuesOnly?: boolean;
}

/** What says who wrote a release and when. Without it, two renderings of the same manifest are the same text. */
const OF_THE_MOMENT = [
  ...['uid', 'resourceVersion', 'generation', 'creationTimestamp'].map((key) => ['metadata', key]),
  ...[RECORD_FORMAT.managedFieldsKey, HISTORY_RECORD].map((key) => ['metadata', 'annotations', key]),
];

/** Resolves to the exit code. After any refusal it prints no release, so that a pipe never gets a part for the whole. */
export async function runRender(paths: string[], options: RenderOptions): Promise<number> {
  const settings = readWriteSettings(options, paths);
  const report = new Report();
  const { applications, definitions, others } = await readInputs(paths, report);
  const releases: JsonObject[] = [];
  if (options.valuesOnly && applications.length > 1)
    throw new Error(
      `--values-only takes one application, since Helm takes the values of one, and there are ${applications.length}`,
    );
  if (applications.length) {
    const platform = await readPlatform(options, { optional: definitions.length > 0 });
    const sources = withChanges(platform.definitions, definitions.map(definitionOf));
    requireKinds(sources, options);
    const kinds = resolveKinds(sources, settings.flags);
    reportNearMisses(others, kinds.served, report);
    const judge = await ApplicationJudge.prepare(
      platform,
      { ...settings, kinds, namespace: namespaceOf(options, platform) },
      report,
    );
    for (const manifest of applications) {
      const release = await judge.judge(manifest);
      if (release) releases.push(timeless(release));
    }
  } else {
    reportNearMisses(others, [], report);
  }

  write(process.stderr, [...report.findings.map(textLine), ...notJudgedLines(report.notJudged)]);
  if (report.count('error')) return 1;
  if (applications.length === 0) throw new Error(`found no application in ${paths.join(', ')}`);
  if (releases.length < applications.length)
    throw new Error("a required field is left to the platform's values, so they must be given");
  process.stdout.write(format(releases, options));
  return 0;
}

function timeless(release: HelmRelease): JsonObject {
  const rest = withoutPaths(release, OF_THE_MOMENT);
  return entriesOf(objectAt(rest, 'metadata', 'annotations')).length
    ? rest
    : withoutPaths(rest, [['metadata', 'annotations']]);
}

function format(releases: JsonObject[], { output, valuesOnly }: RenderOptions): string {
  if (valuesOnly) return encode(objectAt(releases[0], 'spec', 'values'), output);
  if (output === 'json') return encode({ apiVersion: 'v1', kind: 'List', items: releases }, output);
  return releases.map((release) => encode(release, output)).join('---\n');
}
