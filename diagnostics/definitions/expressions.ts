/** The checks that a schema's rules and the conditions of platform defaults share. */
import { CelError } from '../../apis/cel/environment.js';
import { parse } from '../../apis/cel/parser.js';
import { analyze, type Analysis, type FieldRead, type StaticValue } from '../../openapi/rules/analysis.js';
import { escapeName } from '../../openapi/rules/cel-values.js';
import { admittedTypes } from '../../openapi/validation/lookup.js';
import { didYouMean } from '../../openapi/validation/spelling.js';
import { missingField, severityOf, type SpecSchema } from './fields.js';
import { error, type Verdict } from './finding.js';
import { aValueOf } from './wording.js';

export interface ExpressionUse {
  variables: Record<string, StaticValue>;
  /** It sees a schema's types and escaped names. */
  typed: boolean;
  result: 'boolean' | 'string';
  /** What happens if it fails. */
  effect: string;
}

export interface CheckedExpression {
  /** Each message follows the name of the expression. */
  verdicts: Verdict[];
  reads: FieldRead[];
}

/** Finds nothing in an expression with bad syntax, which its compiler reports. */
export function checkExpression(spec: SpecSchema, text: string, use: ExpressionUse): CheckedExpression {
  let analysis: Analysis;
  try {
    analysis = analyze(parse(text), use.variables, use.typed);
  } catch (cause) {
    if (cause instanceof CelError) return { verdicts: [], reads: [] };
    throw cause;
  }
  const { types, reads, mismatches } = analysis;
  const verdicts = [...checkReads(spec, reads, use)];
  for (const { operator, left, right } of mismatches) {
    const outcome = { '==': 'that is never true', '!=': 'that is always true' }[operator] ?? use.effect;
    verdicts.push(error(`applies ${operator} to ${describe(left)} and ${describe(right)}, so ${outcome}`));
  }
  if (types && !types.includes(use.result)) {
    verdicts.push(error(`gives ${aValueOf(types)} and not ${aValueOf([use.result])}, so ${use.effect}`));
  }
  return { verdicts, reads };
}

/** Whether the expression asks anywhere if the field is there. */
export function isTested(reads: readonly FieldRead[], field: string): boolean {
  return reads.some((read) => read.isTest && read.field === field);
}

function* checkReads(spec: SpecSchema, reads: FieldRead[], { typed, effect }: ExpressionUse): Generator<Verdict> {
  for (const { parent, key, field } of new Map(reads.map((read) => [read.field, read])).values()) {
    const missing = missingField(spec, parent.schema, parent.field ?? '', [key]);
    if (!missing) continue;
    const tested = isTested(reads, field);
    const [meant, ...more] = missing.suggested ?? [];
    const hint = typeof meant === 'string' && !more.length ? didYouMean(typed ? escapeName(meant) : meant) : '';
    const outcome = tested ? 'it takes the field for absent' : effect;
    const message = `reads ${JSON.stringify(key)}, but ${missing.reason}, so ${outcome}${hint}`;
    yield { severity: severityOf(missing, !tested), message };
  }
}

function describe({ field, schema }: StaticValue): string {
  const type = aValueOf(admittedTypes(schema));
  return field ? `${type} (${field})` : type;
}
