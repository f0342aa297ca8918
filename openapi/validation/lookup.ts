/** Finds what a schema says of a field that a path, a rule or a `required` names, and what a misspelt one may mean. */
import { ITEMS } from '../../apis/meta/json-path.js';
import { memberSchema, type Schema } from '../../apis/meta/schema.js';
import { branchesOf, containerOf, isResourceField, patternSchemas, typesOf } from '../structure.js';
import { didYouMean, misspeltName, similarName } from './spelling.js';
import { declaredKeys, listsItsKeys } from './unknown-keys.js';

export type PathStep = string | typeof ITEMS;

/** The schema of a value of which nothing is known. */
export const ANYTHING: Schema = Object.freeze({});

/**
 * Why a schema has no such member. An `impossible` one cannot be in a valid spec. An `undeclared` one is kept with a
 * Warning, and a `free` one, in a free-form object, without.
 */
export type Absence = 'impossible' | 'undeclared' | 'free';

/** A lookup reads every branch of a node, and each branch may ask for one, so those of such nodes are remembered. */
const answers = new WeakMap<Schema, Map<PathStep, Schema | Absence>>();

/** The types that a node admits, going by its branches and other keywords too, or `undefined` for any. */
export function admittedTypes(schema: Schema): string[] | undefined {
  const container = containerOf(schema);
  const own = typesOf(schema) ?? (container && [container]);
  if (own) return own;
  const choices = (schema.anyOf ?? schema.oneOf ?? []).map(admittedTypes);
  if (choices.length > 0 && choices.every((types) => types !== undefined)) return [...new Set(choices.flat())];
  return schema.allOf?.map(admittedTypes).find(Boolean);
}

export function admits(schema: Schema, type: string): boolean {
  return admittedTypes(schema)?.includes(type) ?? true;
}

/** The schema of an object's member or of a list's items, wherever the node or its branches declare it. */
export function lookUp(schema: Schema, step: PathStep): Schema | Absence {
  if (!schema.allOf && !schema.anyOf && !schema.oneOf) return find(schema, step);
  const known = answers.get(schema) ?? new Map<PathStep, Schema | Absence>();
  const found = known.get(step) ?? find(schema, step);
  answers.set(schema, known.set(step, found));
  return found;
}

function find(schema: Schema, step: PathStep): Schema | Absence {
  if (!admits(schema, step === ITEMS ? 'array' : 'object')) return 'impossible';
  if (step === ITEMS) return schema.prefixItems ? ANYTHING : (declaredIn(schema, ({ items }) => [items]) ?? ANYTHING);
  if (isResourceField(schema, step)) return ANYTHING;
  const member = declaredIn(schema, (node) => [memberSchema(node, step), ...patternSchemas(node, step)]);
  if (member) return member;
  const parts = partsOf(schema);
  if (parts.some((part) => part.additionalProperties === false)) return 'impossible';
  const isFreeForm = parts.some((part) => part['x-kubernetes-preserve-unknown-fields'] || part.additionalProperties);
  return !isFreeForm && parts.some(listsItsKeys) ? 'undeclared' : 'free';
}

/** As `lookUp`, for a whole path. Of several absences it gives the first. */
export function lookUpPath(root: Schema, steps: readonly PathStep[]): Schema | Absence {
  return steps.reduce<Schema | Absence>(
    (found, step) => (typeof found === 'string' ? found : lookUp(found, step)),
    root,
  );
}

/** The schema of what a lookup found. */
export function orAnything(found: Schema | Absence): Schema {
  return typeof found === 'string' ? ANYTHING : found;
}

/**
 * The path with its misspelt keys corrected, and with steps into lists put where the lists are. `undefined` if that
 * changes nothing, or does not lead to a field. With `guess`, a key may also be the start of the right one.
 */
export function correctedPath(
  root: Schema,
  steps: readonly PathStep[],
  { guess = false } = {},
): PathStep[] | undefined {
  const corrected: PathStep[] = [];
  let schema = root;
  for (const step of steps) {
    if (step === ITEMS && !admits(schema, 'array')) {
      // In a map the step stands for every entry. Without it, the path would name one entry, which is not meant.
      if (typeof schema.additionalProperties === 'object') return undefined;
      continue;
    }
    if (step !== ITEMS && !admits(schema, 'object') && admits(schema, 'array')) {
      corrected.push(ITEMS);
      schema = orAnything(lookUp(schema, ITEMS));
    }
    const isAbsent = step !== ITEMS && typeof lookUp(schema, step) === 'string';
    const meant = (isAbsent && (guess ? similarName : misspeltName)(step, declaredKeys(schema))) || step;
    const found = lookUp(schema, meant);
    if (found === 'impossible' || found === 'undeclared') return undefined;
    corrected.push(meant);
    schema = orAnything(found);
  }
  return corrected.length === steps.length && corrected.every((step, i) => step === steps[i]) ? undefined : corrected;
}

/** The end of a message that suggests a path of keys alone, after `prefix`. It is empty if none is like this one. */
export function pathSuggestion(root: Schema, keys: readonly string[], prefix = ''): string {
  const corrected = correctedPath(root, keys, { guess: true });
  return corrected && !corrected.includes(ITEMS) ? didYouMean(prefix + pathText(corrected)) : '';
}

/** Such as `disks[].name`. */
export function pathText(steps: readonly PathStep[], items = '[]'): string {
  return steps.map((step, depth) => (step === ITEMS ? items : depth ? `.${step}` : step)).join('');
}

/** The node, and the branches that always apply with it. */
function partsOf(schema: Schema): Schema[] {
  return [schema, ...(schema.allOf ?? []).flatMap(partsOf)];
}

/** One schema for all that `pick` finds in a node and its branches. */
function declaredIn(schema: Schema, pick: (node: Schema) => (Schema | undefined)[]): Schema | undefined {
  const certain = [...pick(schema), ...(schema.allOf ?? []).map((branch) => declaredIn(branch, pick))];
  const possible = branchesOf({ ...schema, allOf: undefined }).map((branch) => declaredIn(branch, pick));
  const [allOf, anyOf] = [certain.filter((one) => one !== undefined), possible.filter((one) => one !== undefined)];
  if (anyOf.length > 0) allOf.push({ anyOf });
  return allOf.length > 1 ? { allOf } : allOf[0];
}
