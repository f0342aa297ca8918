/** Walks two versions of a schema side by side. */
import { clip } from '../../apis/cel/runtime/errors.js';
import { getOwn, jsonEqual, stringify } from '../../apis/meta/json.js';
import { memberSchema, type Schema } from '../../apis/meta/schema.js';
import { hasDefault } from '../../openapi/defaulting/defaults.js';
import { admits, admittedTypes, lookUp } from '../../openapi/validation/lookup.js';
import { similarName } from '../../openapi/validation/spelling.js';
import { declaredKeys } from '../../openapi/validation/unknown-keys.js';
import { error, warning } from './finding.js';
import { narrowings, REFUSED } from './narrowings.js';
import type { NodeFinding } from './schema-keywords.js';
import { aValueOf } from './wording.js';

/** A finding, with the node of the new schema within which its place is. */
type Change = NodeFinding & { node: Schema };

export function* compareSchemas(before: Schema, after: Schema, field: string): Generator<Change> {
  const [oldTypes, newTypes] = [admittedTypes(before), admittedTypes(after)];
  const stillFits = (type: string): boolean => admits(after, type) || (type === 'integer' && admits(after, 'number'));
  if (oldTypes ? !oldTypes.every(stillFits) : newTypes && field !== 'spec') {
    const message = `${field} was ${aValueOf(oldTypes)} and is now ${aValueOf(newTypes)}, so ${REFUSED}`;
    yield { ...error(message), node: after, place: ['type'] };
    return;
  }
  for (const finding of [...narrowings(before, after, field), ...compareDefaults(before, after, field)]) {
    yield { ...finding, node: after };
  }
  yield* compareMembers(before, after, field);
  if (after.items) yield* compareSchemas(before.items ?? {}, after.items, `${field}[*]`);
}

function* compareMembers(before: Schema, after: Schema, field: string): Generator<Change> {
  const oldKeys = new Set(declaredKeys(before));
  const newKeys = declaredKeys(after).filter((key) => !oldKeys.has(key));
  for (const key of oldKeys) {
    const [was, is] = [getOwn(before.properties, key), memberSchema(after, key)];
    if (was && is) yield* compareSchemas(was, is, `${field}.${key}`);
    if (typeof lookUp(after, key) !== 'string') continue;
    const renamed = similarName(key, newKeys);
    const effect = 'applications and manifests that set it keep a value that is no longer checked or defaulted';
    const hint = renamed ? `; if it is now ${JSON.stringify(renamed)}, their values do not move there` : '';
    const message = `${field}.${key} is removed, so ${after.additionalProperties === false ? REFUSED : effect}${hint}`;
    yield { ...error(message), node: after, place: renamed ? ['properties', renamed] : ['properties'] };
  }

  const [oldEntries, newEntries] = [before.additionalProperties, after.additionalProperties];
  if (typeof oldEntries !== 'object') return;
  if (typeof newEntries === 'object') yield* compareSchemas(oldEntries, newEntries, `${field}[*]`);
  else if (newEntries === undefined && after.properties) {
    yield { ...error(`${field} is no longer a map, so its entries become unknown keys`), node: after, place: [] };
  }
}

function* compareDefaults(before: Schema, after: Schema, field: string): Generator<NodeFinding> {
  if (jsonEqual(before.default, after.default)) return;
  const [was, is] = [before, after].map((schema) => (hasDefault(schema) ? clip(stringify(schema.default)) : 'none'));
  const message = `the default of ${field} changes from ${was} to ${is}, which moves every application that has not pinned it`;
  yield { ...warning(message), place: ['default'] };
}
