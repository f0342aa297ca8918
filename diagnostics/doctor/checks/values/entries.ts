import { APPS_GROUP } from '../../../../apis/apps/release.js';
import { memberPath } from '../../../../apis/meta/field-errors.js';
import { entriesOf, getOwn, isObject, type Json, type JsonObject } from '../../../../apis/meta/json.js';
import type { Schema } from '../../../../apis/meta/schema.js';
import { suggestion } from '../../../../openapi/validation/spelling.js';
import { unknownKeys } from '../../../../openapi/validation/unknown-keys.js';
import type { Definition } from '../../../../registry/apps/definitions/definition.js';
import { withPlatformFields } from '../../../../registry/apps/platform-defaults/declare.js';
import { partialSpecRules } from '../../../../registry/apps/platform-defaults/partial-spec.js';
import {
  APPLICATION_DEFAULTS_KEY,
  UnreadableValues,
  type ApplicationDefaultsFile,
} from '../../../../registry/apps/platform-defaults/values.js';
import type { Problem } from '../finding.js';
import { orUnreadable } from './unreadable.js';
import { mistakeAt, STRAY_KEY, suggest } from './wording.js';

/** Warns of what in application-defaults.yaml fails no create, but does not do what it seems to. */
export function* entryMistakes(definitions: readonly Definition[], file: ApplicationDefaultsFile): Generator<Problem> {
  // If the definitions could not be read, every plural would look unknown.
  if (definitions.length === 0) return;
  for (const [key, entry] of entriesOf(file.entries)) {
    const definition = definitions.find(({ plural }) => plural === key);
    if (!definition) {
      const hint = pluralHint(key, definitions);
      if (entry === null) yield mistake('top-level', `${STRAY_KEY}${hint}`);
      else yield mistake(key, `is the plural of no kind, so it sets nothing${hint}`);
      continue;
    }
    if (isObject(entry)) yield* unknownFields(definition, entry);
    const rules = orUnreadable(() => partialSpecRules(definition, file));
    if (rules instanceof UnreadableValues) continue;
    const schema = withPlatformFields(definition.schema, definition.defaultRules);
    yield* skippedNulls(key, entry, schema, new Set(rules.map(({ name }) => `${key}.${name}`)));
  }
}

/** Suggests the plural of the kind that has the nearest name, of all those that kubectl takes for it. */
function pluralHint(key: string, definitions: readonly Definition[]): string {
  const plurals = new Map(
    definitions.flatMap(({ plural, kind, singular, shortNames }) =>
      [plural, kind, singular, ...shortNames].map((name) => [name, plural] as const),
    ),
  );
  return suggestion(key.replace(`.${APPS_GROUP}`, ''), [...plurals.keys()], (name) => plurals.get(name) ?? name);
}

function* unknownFields(
  { kind, plural, schema, defaultRules, kindRules }: Definition,
  entry: JsonObject,
): Generator<Problem> {
  const known = [...defaultRules.map(({ path }) => path), ...(kindRules.platformDefaults?.reads ?? [])];
  for (const { path, key, value, siblings } of unknownKeys(schema, entry, plural, { known })) {
    if (value === null) {
      yield mistake(path.slice(0, -memberPath('', key).length - 1), STRAY_KEY + suggest(key, siblings));
      continue;
    }
    const hint = path === `${plural}.spec` ? `; put the spec's fields right under ${plural}` : suggest(key, siblings);
    yield mistake(path, `is not in the schema of ${kind}${hint}`);
  }
}

/** The declared fields that are null. A null inside a leaf, such as a map, is a part of that leaf's value. */
function* skippedNulls(
  path: string,
  value: Json,
  schema: Schema | undefined,
  leaves: ReadonlySet<string>,
): Generator<Problem> {
  if (value === null && schema) yield mistake(path, 'is null, so it sets nothing; give it a value, or remove it');
  if (!isObject(value) || leaves.has(path)) return;
  for (const [key, member] of entriesOf(value))
    yield* skippedNulls(`${path}.${key}`, member, getOwn(schema?.properties, key), leaves);
}

function mistake(path: string, message: string): Problem {
  return mistakeAt(APPLICATION_DEFAULTS_KEY, path, message);
}
