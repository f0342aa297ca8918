import { entriesOf, getOwn, isObject, type Json, type JsonObject } from '../../../apis/meta/json.js';
import { memberSchema, type Schema } from '../../../apis/meta/schema.js';
import { MAX_PATHS } from './record.js';
import { isPathKey, type DefaultRule } from './rules.js';
import { APPLICATION_DEFAULTS_KEY, mapAt, showKey, UnreadableValues, type ApplicationDefaultsFile } from './values.js';

interface Kind {
  plural: string;
  schema: Schema;
  defaultRules: readonly DefaultRule[];
}

/** A rule for each leaf of the kind's entry in application-defaults.yaml. Throws `UnreadableValues`. */
export function partialSpecRules(
  { plural, schema, defaultRules }: Kind,
  { entries, duplicates }: ApplicationDefaultsFile,
): DefaultRule[] {
  const refuse = (why: string): never => {
    throw new UnreadableValues(why, APPLICATION_DEFAULTS_KEY);
  };
  const twice = duplicates.find((path) => path === plural || path.startsWith(`${plural}.`));
  if (twice) refuse(`the key ${showKey(twice)} is given twice`);

  const rules: DefaultRule[] = [];
  function addLeaves(object: JsonObject, parent: Schema | undefined, parentPath: readonly string[]): void {
    for (const [key, value] of entriesOf(object)) {
      if (value === null) continue;
      const path = [...parentPath, key];
      const name = path.join('.');
      if (!isPathKey(key)) refuse(`write ${showKey(`${plural}.${name}`)} as nested keys, none with a dot or a bracket`);
      if (name.startsWith('_')) refuse(`${showKey(`${plural}.${name}`)} starts with "_", which is reserved`);
      const member = memberSchema(parent, key);
      const replaced = defaultRules.find((rule) => rule.name === name);
      // The kind's own rules keep their paths, so a field is recorded alike whichever rule has filled it.
      const holdsRule = defaultRules.some((rule) => rule.name.startsWith(`${name}.`));
      if (holdsRule || (!replaced && hasFields(member, value))) {
        addLeaves(mapAt(value, `${plural}.${name}`, APPLICATION_DEFAULTS_KEY), member, path);
      } else if (rules.push({ name, path, value, overSchemaDefault: !!replaced?.overSchemaDefault }) > MAX_PATHS) {
        refuse(`${plural} sets more than ${MAX_PATHS} fields`);
      }
    }
  }
  addLeaves(mapAt(getOwn(entries, plural), plural, APPLICATION_DEFAULTS_KEY), schema, []);
  return rules;
}

/** False for a scalar, a list, a map, a free-form object and an atomic one. */
function hasFields(schema: Schema | undefined, value: Json): boolean {
  if (!isObject(value) || !schema || schema['x-kubernetes-map-type'] === 'atomic') return false;
  return Object.keys(schema.properties ?? {}).length > 0;
}
