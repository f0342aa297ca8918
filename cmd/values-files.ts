import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { VALUES_SECRET } from '../apis/cozystack/types.js';
import { getOwn, objectAt, type JsonObject } from '../apis/meta/json.js';
import { messageOf } from '../apis/meta/status.js';
import type { StringMap } from '../apis/meta/types.js';
import {
  APPLICATION_DEFAULTS_KEY,
  looseMember,
  PlatformValues,
  VALUES_KEY,
} from '../registry/apps/platform-defaults/values.js';

const KEYS = [VALUES_KEY, APPLICATION_DEFAULTS_KEY];
const BASE64 = /^[A-Za-z0-9+/\r\n]*={0,2}\s*$/;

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

function dataOfManifest(secret: JsonObject): StringMap {
  const { name, namespace = VALUES_SECRET.namespace } = objectAt(secret, 'metadata');
  if (name !== VALUES_SECRET.name || namespace !== VALUES_SECRET.namespace) {
    throw new Error(`it is a Secret, but not ${VALUES_SECRET.name} of the namespace ${VALUES_SECRET.namespace}`);
  }
  const data: StringMap = {};
  // As in Kubernetes, stringData wins.
  for (const part of ['data', 'stringData']) {
    for (const key of KEYS) {
      const text = getOwn(objectAt(secret, part), key);
      if (text === undefined) continue;
      if (typeof text !== 'string') throw new Error(`${key} under ${part} is not a string`);
      if (part === 'data' && !BASE64.test(text)) throw new Error(`${key} under data is not base64`);
      data[key] = part === 'data' ? text : Buffer.from(text).toString('base64');
    }
  }
  if (!Object.keys(data).length) throw new Error(`it is a Secret with neither ${KEYS.join(' nor ')}`);
  return data;
}
