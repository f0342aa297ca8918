import { CelError, tryCompileCel, type CelProgram } from '../../../apis/cel/environment.js';
import { parseAnnotationList } from '../../../apis/cozystack/annotation-list.js';
import type { Json, JsonObject } from '../../../apis/meta/json.js';
import { fail, parseKeys } from '../../../apis/meta/mistakes.js';
import { compileProblem } from '../../../openapi/rules/compile.js';

/** A rule as a definition's annotation spells it. */
export type DeclaredRule = { path: string; from?: string; value?: Json; when?: string; overSchemaDefault?: boolean };

/** Fills one field of the spec at create. */
export interface DefaultRule {
  /** Dotted, as `status.platformDefaults` shows it. */
  name: string;
  path: string[];
  /** Keys below `_cluster`. Absent if the rule has a `value`. */
  from?: string[];
  value?: Json;
  /** Over `spec` and `cluster`. */
  when?: CelProgram;
  overSchemaDefault: boolean;
}

/** The platform defaults that this server itself knows for a kind. */
export interface BuiltInDefaults {
  /** What an error calls them. */
  subject: string;
  rules: readonly DeclaredRule[];
  /** Fields of the spec that the rules read, which a schema need not declare. */
  reads: string[][];
  /** Checks and tidies the values that the rules read. Throws `UnreadableValues`. */
  normalize(cluster: JsonObject): JsonObject;
}

const KEYS = ['path', 'from', 'value', 'when', 'overSchemaDefault'];
const SOURCE_ROOT = '_cluster.';

/** A kind's rules. A declared one replaces the built-in one with the same path. */
export function parseDefaultRules(builtIn: readonly DeclaredRule[], annotation: string | undefined): DefaultRule[] {
  const declared = parseAnnotationList(annotation, KEYS, parseRule);
  const kept = builtIn.filter(({ path }) => !declared.some(({ name }) => name === path));
  const rules = [...kept.map(parseRule), ...declared];
  for (const { name } of rules) {
    const inner = rules.find((other) => other.name.startsWith(`${name}.`));
    if (inner) throw new Error(`the path ${inner.name} lies within ${name}, which another rule fills`);
  }
  return rules;
}

function parseRule({ path, from, value, when, overSchemaDefault = false }: JsonObject): DefaultRule {
  const rule = parseKeys({
    path: () => parseRulePath(path),
    value: () => {
      if ((from === undefined) === (value === undefined)) throw new Error('give either from or value');
      return value === null ? fail('value may not be null') : value;
    },
    from: () => (from === undefined ? undefined : parseSource(from)),
    when: () => (when === undefined ? undefined : parseCondition(when)),
    overSchemaDefault: () =>
      typeof overSchemaDefault === 'boolean' ? overSchemaDefault : fail('overSchemaDefault must be true or false'),
  });
  return { name: rule.path.join('.'), ...rule };
}

export function parseRulePath(path: Json | undefined): string[] {
  const keys = dotted('path', path);
  return keys[0]?.startsWith('_') ? fail('path may not start with "_", which is reserved') : keys;
}

function parseSource(from: Json): string[] {
  if (typeof from === 'string' && from.startsWith(SOURCE_ROOT)) return dotted('from', from).slice(1);
  throw new Error(`from must start with "${SOURCE_ROOT}"`);
}

function parseCondition(when: Json): CelProgram {
  if (typeof when !== 'string') throw new Error('when must be a CEL expression, as a string');
  const program = tryCompileCel(when, ['spec', 'cluster']);
  return program instanceof CelError ? fail(`when: ${compileProblem(program)}`) : program;
}

function dotted(key: string, text: Json | undefined): string[] {
  const keys = typeof text === 'string' ? text.split('.') : [''];
  if (!keys.every(isPathKey)) throw new Error(`${key} must be a dotted path of keys, such as storage.class`);
  return keys;
}

/** Whether a dotted path can hold this key. */
export function isPathKey(key: string): boolean {
  return /^[^.[\]]+$/.test(key);
}
