import { entriesOf, isObject, type Json, type JsonObject } from '../../../../apis/meta/json.js';
import type { DecodedBody } from '../../../../apis/meta/options.js';
import { spellingDistance } from '../../../../openapi/validation/spelling.js';
import type { Definition } from '../../../../registry/apps/definitions/definition.js';
import { WORKER_IMAGE } from '../../../../registry/apps/kinds/kubernetes-nodes.js';
import { looseMember, scalarAsText, VALUES_KEY } from '../../../../registry/apps/platform-defaults/values.js';
import type { Problem } from '../finding.js';
import { mistakeAt, STRAY_KEY, suggest } from './wording.js';

const { section: SECTION, settings: SETTINGS } = WORKER_IMAGE;
type Setting = (typeof SETTINGS)[number];

/** `_cluster` has many keys of Cozystack's own, so only a near miss counts as a slip. */
const MAX_SLIPS = 2;

/** What is odd about a setting's text, if anything. */
const ODDITIES: Record<Setting, (text: string) => string | undefined> = {
  catalog(text) {
    if (text === 'true' || text === 'false') return undefined;
    return 'is neither true nor false, so it counts as false; write one of those, in lower case';
  },
  'factory-url'(text) {
    if (/^https?:\/\/[^/]/i.test(text) && URL.canParse(text)) return undefined;
    return 'is no URL that starts with https:// or http://, but new pools get it as it is';
  },
  'installer-repository'(text) {
    if (!text.includes('://')) return undefined;
    return "has a scheme, which no image's name has, but new pools get it as it is; start with the registry's host";
  },
};

/** Warns where values.yaml holds the section, or a part of it, in a place that the server does not read. */
export function* hiddenSections({ value, duplicates, hasMoreDocuments }: DecodedBody): Generator<Problem> {
  const paths = ['_cluster', `_cluster.${SECTION}`, ...SETTINGS.map((setting) => `_cluster.${SECTION}.${setting}`)];
  for (const path of duplicates.filter((one) => paths.includes(one.toLowerCase()))) {
    yield mistake(path, 'is given twice, and only the last counts');
  }
  if (isObject(value) && looseMember(value, SECTION)) yield mistake(SECTION, 'is not read; indent it under _cluster');
  if (hasMoreDocuments) yield mistake('---', 'starts a second YAML document, which is not read');
}

/** Warns of slips in and around `_cluster.worker-image`, most of which leave new pools on the public images. */
export function* workerImageMistakes(definitions: readonly Definition[], cluster: JsonObject): Generator<Problem> {
  // A key that a definition's own rule reads is meant as it is.
  const sources = definitions.flatMap(({ defaultRules }) => defaultRules.map(({ from = [] }) => from));
  const section = looseMember(cluster, SECTION);
  yield* repeated(cluster, SECTION, '_cluster');
  for (const [key, value] of entriesOf(cluster)) {
    if (key.toLowerCase() === SECTION || sources.some(([first]) => first === key)) continue;
    if (looksLikeSection(key, value)) yield mistake(`_cluster.${key}`, `is not read; did you mean "${SECTION}"?`);
    else if (section === null && isSetting(key))
      yield mistake(`_cluster.${key}`, `is not read; indent it under ${SECTION}`);
  }

  // A section that is no map, or a setting that is no text, fails creates and is reported as that.
  if (!isObject(section)) return;
  const path = `_cluster.${SECTION}`;
  for (const [key, value] of entriesOf(section)) {
    if (isSetting(key) || sources.some(([first, second]) => first?.toLowerCase() === SECTION && second === key))
      continue;
    if (value === null) yield mistake(path, STRAY_KEY + suggest(key, SETTINGS));
    else yield mistake(`${path}.${key}`, `is unknown, so it sets nothing${suggest(key, SETTINGS)}`);
  }
  for (const setting of SETTINGS) {
    yield* repeated(section, setting, path);
    const text = scalarAsText(looseMember(section, setting) ?? '');
    if (typeof text !== 'string' || text === '') continue;
    const oddity = /\s/.test(text)
      ? 'has a space or a line break in it, which is not trimmed'
      : ODDITIES[setting](text);
    if (oddity) yield mistake(`${path}.${setting}`, oddity);
  }
}

function isSetting(key: string): boolean {
  return SETTINGS.some((setting) => setting === key.toLowerCase());
}

/** It is spelt almost like the section, is a dotted path into it, or holds several of the section's settings. */
function looksLikeSection(key: string, value: Json): boolean {
  if (spellingDistance(key, SECTION) <= MAX_SLIPS || key.startsWith(`${SECTION}.`)) return true;
  return isObject(value) && Object.keys(value).filter(isSetting).length > 1;
}

function* repeated(map: JsonObject, name: string, parent: string): Generator<Problem> {
  if (Object.keys(map).filter((key) => key.toLowerCase() === name).length < 2) return;
  yield mistake(`${parent}.${name}`, 'is given more than once, in different case, and only one of them counts');
}

function mistake(path: string, message: string): Problem {
  return mistakeAt(VALUES_KEY, path, message);
}
