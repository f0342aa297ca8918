import { CelError, tryCompileCel, UndeclaredReference, type CelProgram } from '../../apis/cel/environment.js';
import { memberPath } from '../../apis/meta/field-errors.js';
import { memberSchema, type Schema, type ValidationRule } from '../../apis/meta/schema.js';
import { isValidationRule } from '../keywords.js';
import { pathSuggestion } from '../validation/lookup.js';
import { suggestion } from '../validation/spelling.js';

const VARIABLES = ['self', 'oldSelf'];
const PATH_STEP = /\.([^.[\]]+)|\['((?:[^'\\]|\\['\\])*)'\]/gy;

export interface CompiledRule {
  source: ValidationRule;
  /** Or the error that makes the rule unusable. */
  program: CelProgram | CelError;
  /** Whether it reads `oldSelf`. */
  isTransition: boolean;
  /** The `messageExpression`, if it compiles. Otherwise the rule's fixed `message` is used. */
  message: CelProgram | undefined;
  /** What `fieldPath` adds to the path of a failure. */
  pathSuffix: string;
}

/** A schema node that has rules, or has descendants that do. */
export interface RuleNode {
  /** Gives `self` its CEL types. For a branch of `allOf`, it is the schema that holds the `allOf`. */
  schema: Schema;
  rules: CompiledRule[];
  properties: Map<string, RuleNode>;
  entries: RuleNode | undefined;
  items: RuleNode | undefined;
  allOf: RuleNode[];
  /** Whether any rule here or below reads `oldSelf`. */
  hasTransitions: boolean;
}

/** Undefined if there is no rule at or below `declared`. What does not compile is added to `problems`. */
export function compileRules(
  declared: Schema | boolean | undefined,
  typing: Schema | undefined,
  path: string,
  problems: string[],
): RuleNode | undefined {
  if (typeof declared !== 'object' || declared === null) return undefined;
  const schema = typing ?? declared;
  const report = (problem: string): number => problems.push(`${path}: ${problem}`);
  const rules = [declared['x-kubernetes-validations'] ?? []].flat().map((rule) => compileRule(rule, schema, report));
  const properties = new Map<string, RuleNode>();
  for (const [key, property] of Object.entries(declared.properties ?? {})) {
    const child = compileRules(property, memberSchema(schema, key), memberPath(path, key), problems);
    if (child) properties.set(key, child);
  }
  const entrySchema = typeof schema.additionalProperties === 'object' ? schema.additionalProperties : undefined;
  const entries = compileRules(declared.additionalProperties, entrySchema, `${path}[*]`, problems);
  const items = compileRules(declared.items, schema.items, `${path}[*]`, problems);
  const allOf = (declared.allOf ?? []).flatMap((branch) => compileRules(branch, schema, path, problems) ?? []);
  const children = [...properties.values(), entries, items, ...allOf].filter((child) => child !== undefined);
  if (rules.length + children.length === 0) return undefined;
  const hasTransitions = rules.some((rule) => rule.isTransition) || children.some((child) => child.hasTransitions);
  return { schema, rules, properties, entries, items, allOf, hasTransitions };
}

/** Gives `report` each problem, with the key of the rule that has it. */
export function compileRule(
  source: ValidationRule,
  schema: Schema,
  report: (problem: string, key: string) => void,
): CompiledRule {
  if (!isValidationRule(source)) {
    const program = new CelError(
      'a rule is an object whose rule, message, messageExpression and fieldPath are strings',
    );
    report(program.message, 'rule');
    return { source: { rule: '' }, program, isTransition: false, message: undefined, pathSuffix: '' };
  }
  const compile = (what: string, expression: string): CelProgram | CelError => {
    const program = tryCompileCel(expression, VARIABLES);
    if (program instanceof CelError) {
      report(`${what} ${JSON.stringify(expression)}: ${compileProblem(program, schema)}`, what);
    }
    return program;
  };
  const program = compile('rule', source.rule);
  const compiledMessage = source.messageExpression ? compile('messageExpression', source.messageExpression) : undefined;
  const message = compiledMessage instanceof CelError ? undefined : compiledMessage;
  const pathSuffix = resolveFieldPath(source.fieldPath ?? '', schema);
  if (pathSuffix === undefined) {
    const hint = pathSuggestion(schema, (source.fieldPath ?? '').replace(/^\./, '').split('.'), '.');
    report(`fieldPath ${JSON.stringify(source.fieldPath)} does not refer to a valid field${hint}`, 'fieldPath');
  }
  const isTransition = !(program instanceof CelError) && program.uses('oldSelf');
  return { source, program, isTransition, message, pathSuffix: pathSuffix ?? '' };
}

/** The message of a compile error, with the name that may be meant. That may be a field of `self`. */
export function compileProblem(error: CelError, self?: Schema): string {
  if (!(error instanceof UndeclaredReference) || error.declared.includes(error.reference)) return error.message;
  const { message, reference, declared } = error;
  const fields = declared.includes('self') ? Object.keys(self?.properties ?? {}) : [];
  const shown = (name: string): string => (declared.includes(name) ? name : `self.${name}`);
  return message + suggestion(reference, [...declared, ...fields], shown);
}

/** `.a['b.c']` as errors spell it: `.name` for a property and `[key]` for an entry of a map. */
function resolveFieldPath(fieldPath: string, root: Schema): string | undefined {
  let schema: Schema | undefined = root;
  let suffix = '';
  let consumed = 0;
  for (const [step, plain, inQuotes = ''] of fieldPath.matchAll(PATH_STEP)) {
    const key = plain ?? inQuotes.replace(/\\(.)/g, '$1');
    suffix += schema?.properties ? `.${key}` : `[${key}]`;
    schema = memberSchema(schema, key);
    consumed += step.length;
  }
  return schema && consumed === fieldPath.length ? suffix : undefined;
}
