import { NAME_RULE_KEYWORD } from '../../../apis/cozystack/schema-extensions.js';
import { entriesOf, isObject, type Json } from '../../../apis/meta/json.js';
import { throwIfAny, type Mistake } from '../../../apis/meta/mistakes.js';
import type { Schema } from '../../../apis/meta/schema.js';
import { messageOf } from '../../../apis/meta/status.js';
import { COUNT, STRING, toDouble, type Expectation } from '../../../openapi/keywords.js';
import { compilePattern, type Pattern } from '../../../openapi/pattern.js';
import { suggestion } from '../../../openapi/validation/spelling.js';

/** How a kind narrows the names of its applications. */
export interface NameRule {
  minLength?: number;
  maxLength?: number;
  pattern?: Pattern;
  /** Shown as the reason for a refusal. */
  description?: string;
}

const IGNORED = new Set(['title', 'default', 'examples', 'deprecated', 'readOnly', 'writeOnly', '$comment']);
const EXPECTED = new Map<string, Expectation>([
  ['type', { description: 'string', test: (value) => value === 'string' }],
  ['description', STRING],
  ['pattern', STRING],
  ['minLength', COUNT],
  [
    'maxLength',
    { description: 'a whole number, one or more', test: (value) => COUNT.test(value) && toDouble(value) > 0 },
  ],
]);

/** Reads the rule at a schema's root. Throws an Error that names what is wrong with it. */
export function parseNameRule(schema: Schema): NameRule | undefined {
  const declared = schema[NAME_RULE_KEYWORD];
  if (declared === undefined) return undefined;
  if (!isObject(declared)) throw new Error(`${NAME_RULE_KEYWORD} must be an object`);
  throwIfAny(entriesOf(declared).flatMap(([keyword, value]) => keywordMistakes(keyword, value)));

  const rule: NameRule = {};
  if (declared.minLength !== undefined) rule.minLength = toDouble(declared.minLength);
  if (declared.maxLength !== undefined) rule.maxLength = toDouble(declared.maxLength);
  if (typeof declared.pattern === 'string') rule.pattern = namePattern(declared.pattern);
  if (typeof declared.description === 'string') rule.description = declared.description;
  if ((rule.minLength ?? 0) > (rule.maxLength ?? Infinity)) {
    throw new Error(`${NAME_RULE_KEYWORD}.minLength ${rule.minLength} is above its maxLength ${rule.maxLength}`);
  }
  return rule;
}

function keywordMistakes(keyword: string, value: Json): Mistake[] {
  const expected = EXPECTED.get(keyword);
  if (IGNORED.has(keyword) || keyword.startsWith('x-') || expected?.test(value)) return [];
  const problem = expected
    ? `.${keyword} must be ${expected.description}`
    : ` has the unsupported keyword ${JSON.stringify(keyword)}${suggestion(keyword, [...EXPECTED.keys()])}`;
  return [{ place: [keyword], message: NAME_RULE_KEYWORD + problem }];
}

function namePattern(source: string): Pattern {
  try {
    return compilePattern(source);
  } catch (cause) {
    throw new Error(`${NAME_RULE_KEYWORD}.pattern is rejected by RE2: ${messageOf(cause)}`, { cause });
  }
}
