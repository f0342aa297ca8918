import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { messageOf } from '../apis/meta/status.js';
import type { StringMap } from '../apis/meta/types.js';
import { dataOfManifest } from '../diagnostics/values-manifest.js';
import {
  APPLICATION_DEFAULTS_KEY,
  looseMember,
  PlatformValues,
  VALUES_KEY,
} from '../registry/apps/platform-defaults/values.js';

/** What stands in for keys of the platform's Secret. */
export interface StandIns {
  /** In base64, as a Secret has it. */
  data: StringMap;
  /** For messages: the file that each key came from. */
  sources: StringMap;
}

/** Reads the files of `--values`. No error quotes their content. */
export async function readValuesFiles(files: readonly string[], plurals: readonly string[]): Promise<StandIns> {
  if (files.filter((file) => file === '-').length > 1) throw new Error('--values can read standard input only once');
  const standIns: StandIns = { data: {}, sources: {} };
  for (const file of files) {
    const source = file === '-' ? 'standard input' : file;
    try {
      const bytes = await (file === '-' ? buffer(process.stdin) : readFile(file));
      for (const [key, content] of Object.entries(secretDataOf(bytes, basename(file), plurals))) {
        if (key in standIns.sources) throw new Error(`${key} has come from ${standIns.sources[key]} already`);
        standIns.data[key] = content;
        standIns.sources[key] = source;
      }
    } catch (cause) {
      throw new Error(`${source} cannot be used: ${messageOf(cause)}`, { cause });
    }
  }
  return standIns;
}

/** The keys of the Secret that a file holds. Its content tells which, since people name their files freely. */
export function secretDataOf(bytes: Buffer, fileName: string, plurals: readonly string[]): StringMap {
  // Each sort of file is one YAML map, so the Secret's own parser reads them all, with errors that quote nothing.
  const content = bytes.toString('base64');
  const document = new PlatformValues({ [APPLICATION_DEFAULTS_KEY]: content }).applicationDefaults.entries;
  if (document['kind'] === 'Secret') return dataOfManifest(document);
  const keys = Object.keys(document);
  const isValues = looseMember(document, '_cluster') !== undefined;
  const isDefaults = keys.some((key) => plurals.includes(key)) || (!isValues && fileName === APPLICATION_DEFAULTS_KEY);
  if (isValues && isDefaults)
    throw new Error(
      `it has both _cluster, which belongs in ${VALUES_KEY}, and a plural, which belongs in ${APPLICATION_DEFAULTS_KEY}`,
    );
  if (isValues || isDefaults) return { [isValues ? VALUES_KEY : APPLICATION_DEFAULTS_KEY]: content };
  throw new Error(
    `it is no ${VALUES_KEY} (which has _cluster), no ${APPLICATION_DEFAULTS_KEY} (whose keys are plurals of kinds) and no manifest of a Secret`,
  );
}
