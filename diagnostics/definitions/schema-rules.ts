/** The checks of a node's `x-kubernetes-validations`. */
import { clip } from '../../apis/cel/runtime/errors.js';
import type { ValidationRule } from '../../apis/meta/schema.js';
import type { FieldRead } from '../../openapi/rules/analysis.js';
import { compileRule } from '../../openapi/rules/compile.js';
import { suggestion } from '../../openapi/validation/spelling.js';
import { checkExpression } from './expressions.js';
import type { SpecSchema } from './fields.js';
import { refusal, warning } from './finding.js';
import type { NodeFinding } from './schema-keywords.js';
import type { SchemaNode } from './schema-nodes.js';

export const RULES = 'x-kubernetes-validations';

const KEYS = ['rule', 'message', 'messageExpression', 'reason', 'fieldPath', 'optionalOldSelf'];
const REASONS = ['FieldValueInvalid', 'FieldValueForbidden', 'FieldValueRequired', 'FieldValueDuplicate'];
const EFFECTS: Record<string, string> = {
  rule: 'a write of the field gets a 422 that blames the caller',
  messageExpression: 'the fixed message is shown in its place',
  fieldPath: "a failure names the rule's own field",
};

export interface CheckedRule {
  rule: ValidationRule;
  findings: NodeFinding[];
  /** Nothing is wrong with `rule` itself, so its verdict on a default means something. */
  isSound: boolean;
  reads: FieldRead[];
}

export function* checkRules(spec: SpecSchema, node: SchemaNode): Generator<CheckedRule> {
  for (const [index, rule] of (node.schema[RULES] ?? []).entries()) {
    const { findings, reads } = checkRule(spec, node, rule);
    const isSound = !findings.some(({ place }) => place[0] === 'rule');
    yield { rule, reads, isSound, findings: findings.map((one) => ({ ...one, place: [RULES, index, ...one.place] })) };
  }
}

function checkRule(spec: SpecSchema, node: SchemaNode, rule: ValidationRule): Pick<CheckedRule, 'findings' | 'reads'> {
  const { field, typing, role } = node;
  const name = (key: 'rule' | 'messageExpression'): string =>
    `${field}: ${key} ${JSON.stringify(clip(rule[key] ?? ''))}`;
  if (role === 'other') {
    const message = `${name('rule')} never runs: only the rules of fields, items, map entries and allOf do`;
    return { findings: [{ ...warning(message), place: ['rule'] }], reads: [] };
  }
  const findings = [...checkKeys(rule, name('rule'))];
  compileRule(rule, typing, (problem, key) => {
    findings.push({ ...refusal({ message: `${field}: ${problem}` }, EFFECTS[key] ?? ''), place: [key] });
  });

  const self = { schema: typing, field };
  const variables = { self, oldSelf: { ...self, optional: rule.optionalOldSelf } };
  const check = (key: 'rule' | 'messageExpression', result: 'boolean' | 'string'): FieldRead[] => {
    const use = { variables, typed: true, result, effect: EFFECTS[key] ?? '' };
    const { verdicts, reads } = checkExpression(spec, rule[key] ?? '', use);
    findings.push(
      ...verdicts.map(({ severity, message }) => ({ severity, message: `${name(key)} ${message}`, place: [key] })),
    );
    return reads;
  };
  const reads = check('rule', 'boolean');
  check('messageExpression', 'string');
  return { findings, reads };
}

function* checkKeys(rule: ValidationRule, name: string): Generator<NodeFinding> {
  for (const key of Object.keys(rule).filter((one) => !KEYS.includes(one))) {
    const message = `${name} has the unknown key ${JSON.stringify(key)}, which is ignored${suggestion(key, KEYS)}`;
    yield { ...warning(message), place: [key] };
  }
  if (!rule.reason || REASONS.includes(rule.reason)) return;
  const message = `${name} has the unknown reason ${JSON.stringify(rule.reason)}; the reasons are ${REASONS.join(', ')}`;
  yield { ...warning(message), place: ['reason'] };
}
