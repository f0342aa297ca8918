import { field, memberPath, type FieldError } from '../../apis/meta/field-errors.js';
import {
  canonicalJson,
  entriesOf,
  getOwn,
  isObject,
  jsonEqual,
  type Json,
  type JsonObject,
} from '../../apis/meta/json.js';
import type { Schema } from '../../apis/meta/schema.js';
import { keyFields, mapKeysOf, pairItems } from '../list-items.js';
import { branchesOf, isResourceField, patternSchemas } from '../structure.js';
import { closestBranch } from './closest-branch.js';
import { embeddedResourceErrors } from './embedded-resource.js';
import { branchError, duplicateKeys, forbiddenProperty, keywordError, sizeOf } from './errors.js';
import { NodeChecker } from './node-checker.js';

const MAX_CAUSES = 100;

/** A subschema with one of these keywords may depend on members that it does not name. */
const ABOUT_ALL_MEMBERS = [
  'additionalProperties',
  'patternProperties',
  'propertyNames',
  'minProperties',
  'maxProperties',
  'enum',
];

/** The keywords whose failure is explained by the errors of one of their subschemas. */
const EXPLAINED_BY_BRANCH = new Set(['anyOf', 'oneOf', 'then', 'else']);

/** Where a value is, in both of the spellings that a CRD's errors have. */
interface Place {
  /** With a map's entries as `map.key`, for the schema's keywords. */
  path: string;
  /** With a map's entries as `map[key]`, for embedded resources. */
  keyedPath: string;
}

/**
 * Validates values against a schema, and ratchets: what a write does not change is not validated again.
 *
 * It descends into the changed fields and has ajv check each node on the way. One run of ajv over the whole value
 * would check unchanged data too, and could not be stopped at a limit of errors.
 */
export class SchemaValidator {
  readonly #schema: Schema;
  readonly #path: string;
  readonly #checker: NodeChecker;

  /** Validators that share a `checker` share its compiled code. */
  constructor(schema: Schema, path: string, checker = new NodeChecker()) {
    this.#checker = checker;
    this.#schema = schema;
    this.#path = path;
  }

  /** Both values must be defaulted. Gives one error for each bad field. */
  validate(value: Json, previous?: Json): FieldError[] {
    const run = new SchemaRun(this.#checker);
    run.visit(this.#schema, value, previous, { path: this.#path, keyedPath: this.#path });
    const causes = [...run.causes.values()];
    if (causes.length <= MAX_CAUSES) return causes;
    const more = field.invalid(this.#path, value, `has more errors than the ${MAX_CAUSES} that are shown`);
    return [...causes.slice(0, MAX_CAUSES), more];
  }
}

class SchemaRun {
  readonly causes = new Map<string, FieldError>();
  readonly #checker: NodeChecker;

  constructor(checker: NodeChecker) {
    this.#checker = checker;
  }

  get #full(): boolean {
    return this.causes.size > MAX_CAUSES;
  }

  visit(schema: Schema, value: Json, previous: Json | undefined, place: Place): void {
    if (this.#full || value === null || jsonEqual(value, previous)) return;
    const failed =
      this.#checker.checkValue(schema, value) ??
      this.#checkSize(schema, value, previous) ??
      this.#checkLogic(schema, value, previous);
    const branchErrors = failed ? this.#explain(failed, schema, value, place) : [];
    if (failed && branchErrors.length === 0) this.#report(keywordError(failed, schema, value, place.path));
    if (failed === 'type') return;

    if (isObject(value)) this.#visitMembers(schema, value, isObject(previous) ? previous : undefined, place);
    if (Array.isArray(value)) this.#visitItems(schema, value, Array.isArray(previous) ? previous : [], place);
    for (const branch of schema.allOf ?? []) this.visit(branch, value, previous, place);
    // These come last, because what a field's own schema says of it holds whichever branch was meant.
    for (const error of branchErrors) this.#report(error);
  }

  /**
   * The errors of the branch that is closest to the value. There are none if a branch matches, as when two of a `oneOf`
   * do. Unchanged fields are checked too, since the edit of another may have chosen a new branch for them.
   */
  #explain(keyword: string, schema: Schema, value: Json, place: Place): FieldError[] {
    if (!EXPLAINED_BY_BRANCH.has(keyword)) return [];
    const branches = [schema[keyword] as Schema | Schema[]].flat().map((branch) => {
      const run = new SchemaRun(this.#checker);
      run.visit(branch, value, undefined, place);
      return { schema: branch, errors: [...run.causes.values()] };
    });
    if (branches.some(({ errors }) => errors.length === 0)) return [];
    return closestBranch(branches, value)?.errors.map((error) => branchError(error, keyword, place.path)) ?? [];
  }

  #report(cause: FieldError): void {
    if (!this.#full && !this.causes.has(cause.field)) this.causes.set(cause.field, cause);
  }

  /** Ratcheting: a size that was already out of bounds is accepted unless it gets worse. */
  #checkSize(schema: Schema, value: Json, previous: Json | undefined): string | undefined {
    if (!isObject(value) && !Array.isArray(value)) return undefined;
    const failed = this.#checker.checkSize(schema, value);
    if (!failed || Array.isArray(value) !== Array.isArray(previous)) return failed;
    const growth = (sizeOf(value) ?? NaN) - (sizeOf(previous) ?? NaN);
    return (failed.startsWith('max') ? growth <= 0 : growth >= 0) ? undefined : failed;
  }

  #checkLogic(schema: Schema, value: Json, previous: Json | undefined): string | undefined {
    if (!this.#checker.hasLogic(schema)) return undefined;
    const untouched =
      isObject(value) &&
      isObject(previous) &&
      !schema.propertyNames &&
      branchesOf({ ...schema, allOf: undefined }).every((branch) => readsOnlyUnchanged(branch, value, previous));
    return untouched ? undefined : this.#checker.checkLogic(schema, value);
  }

  #visitMembers(schema: Schema, object: JsonObject, previous: JsonObject | undefined, place: Place): void {
    const { path, keyedPath } = place;
    for (const key of schema.required ?? []) {
      const wasMissing = previous !== undefined && getOwn(previous, key) === undefined;
      if (getOwn(object, key) === undefined && !wasMissing) this.#report(field.required(memberPath(path, key)));
    }
    const others = schema.additionalProperties;
    for (const [key, member] of entriesOf(object)) {
      if (this.#full) return;
      const before = getOwn(previous, key);
      const declared = getOwn(schema.properties, key);
      const schemas = [...(declared ? [declared] : []), ...patternSchemas(schema, key)];
      const isOther = schemas.length === 0 && !isResourceField(schema, key);
      if (isOther && typeof others === 'object') schemas.push(others);
      for (const one of schemas) this.visit(one, member, before, memberPlace(place, key, !declared));
      if (isOther && others === false && member !== null && !jsonEqual(member, before)) {
        this.#report(forbiddenProperty(memberPath(path, key), key));
      }
    }
    if (!schema['x-kubernetes-embedded-resource']) return;
    for (const error of embeddedResourceErrors(object, previous, keyedPath)) this.#report(error);
  }

  #visitItems(schema: Schema, items: Json[], previous: Json[], place: Place): void {
    const tuple = schema.prefixItems as Schema[] | undefined;
    const pairs = schema.items || tuple ? pairItems(schema, items, previous) : [];
    // A second copy of an old item is new data, so it is validated.
    const continued = new Set<number | undefined>();
    for (const [index, partner] of pairs.entries()) {
      if (this.#full) return;
      const before = partner === undefined || continued.has(partner) ? undefined : previous[partner];
      continued.add(partner);
      const itemSchema = tuple?.[index] ?? schema.items;
      if (itemSchema) this.visit(itemSchema, items[index] ?? null, before, itemPlace(place, index));
    }
    this.#checkDuplicates(schema, items, previous, place.path);
  }

  /** Duplicates that the list had before may stay. */
  #checkDuplicates(schema: Schema, items: Json[], previous: Json[], path: string): void {
    const keys = mapKeysOf(schema);
    if (!keys && schema['x-kubernetes-list-type'] !== 'set' && !schema.uniqueItems) return;
    const uniquePartOf = (item: Json): Json => (keys ? (keyFields(item, keys) ?? null) : item);
    const [allowed, seen] = [new Map<string, number>(), new Map<string, number>()];
    for (const item of previous) increment(allowed, canonicalJson(uniquePartOf(item)));
    for (const [index, item] of items.entries()) {
      if (this.#full) return;
      const identity = uniquePartOf(item);
      if (identity === null) continue;
      const text = canonicalJson(identity);
      if (increment(seen, text) !== (allowed.get(text) ?? 1) + 1) continue;
      this.#report((keys ? duplicateKeys : field.duplicate)(`${path}[${index}]`, identity));
    }
  }
}

function memberPlace({ path, keyedPath }: Place, key: string, isEntry: boolean): Place {
  return {
    path: memberPath(path, key),
    keyedPath: isEntry ? `${keyedPath}[${memberPath('', key)}]` : memberPath(keyedPath, key),
  };
}

function itemPlace({ path, keyedPath }: Place, index: number): Place {
  return { path: `${path}[${index}]`, keyedPath: `${keyedPath}[${index}]` };
}

/** Whether all the members that a subschema reads are unchanged, so that ratcheting may skip it. */
function readsOnlyUnchanged(branch: Schema, object: JsonObject, previous: JsonObject): boolean {
  if (ABOUT_ALL_MEMBERS.some((keyword) => branch[keyword] !== undefined)) return false;
  const keys = [...Object.keys(branch.properties ?? {}), ...(branch.required ?? [])];
  return (
    keys.every((key) => jsonEqual(getOwn(object, key), getOwn(previous, key))) &&
    branchesOf(branch).every((inner) => readsOnlyUnchanged(inner, object, previous))
  );
}

function increment(counts: Map<string, number>, key: string): number {
  const count = (counts.get(key) ?? 0) + 1;
  counts.set(key, count);
  return count;
}
