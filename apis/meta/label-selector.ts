import { show } from './field-errors.js';
import { int64Of, LabelMatcher } from './label-matcher.js';
import { labelValueProblem, qualifiedNameProblem } from './names.js';
import type { LabelRequirement } from './options.js';
import { badRequest, type StatusError } from './status.js';
import type { StringMap } from './types.js';

/** A selector in the form that an object's spec has, such as a Deployment's. */
export type LabelSelector = {
  matchLabels?: StringMap;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
};

type Operator = LabelRequirement['operator'];

const TOKEN = /[!=]=|[=!(),<>]|[^=!(),<> \t\r\n]+/g;
const WORD = /^[^=!(),<>]/;
const END = '';
const OPERATORS = new Map<string, Operator>([
  ['in', 'In'],
  ['notin', 'NotIn'],
  ['=', 'In'],
  ['==', 'In'],
  ['!=', 'NotIn'],
  ['>', 'Gt'],
  ['<', 'Lt'],
]);

const MATCHERS = new WeakMap<readonly LabelRequirement[], LabelMatcher>();

/** Parses the `labelSelector` parameter. Empty text selects everything. */
export function parseLabelSelector(text: string): LabelRequirement[] {
  const tokens = new Tokens(text);
  const requirements: LabelRequirement[] = [];
  if (tokens.next === END) return requirements;
  do requirements.push(checked(readRequirement(tokens)));
  while (tokens.accept(','));
  if (tokens.next !== END) throw tokens.unexpected("',' or 'end of string'");
  return requirements;
}

/** An absent selector has no requirements, so it selects everything. Throws a 400 for an invalid one. */
export function requirementsOf(selector: LabelSelector | undefined): LabelRequirement[] {
  const labels = Object.entries(selector?.matchLabels ?? {});
  const expressions = [
    ...labels.map(([key, value]) => ({ key, operator: 'In', values: [value] })),
    ...(selector?.matchExpressions ?? []),
  ];
  return expressions.map(({ key, operator, values }) => {
    const takesValues = operator === 'In' || operator === 'NotIn';
    if (!takesValues && operator !== 'Exists' && operator !== 'DoesNotExist') {
      throw invalidSelector(`${show(operator)} is not a valid label selector operator`);
    }
    if (takesValues !== Boolean(values?.length)) {
      throw invalidSelector(`the operator ${operator} ${takesValues ? 'needs' : 'takes no'} values`);
    }
    return checked({ key, operator, values: values ?? [] });
  });
}

/** The requirements are prepared at their first match, and must not change after it. */
export function matchesLabels(requirements: readonly LabelRequirement[], labels: StringMap | undefined): boolean {
  if (requirements.length === 0) return true;
  let matcher = MATCHERS.get(requirements);
  if (!matcher) MATCHERS.set(requirements, (matcher = new LabelMatcher(requirements)));
  return matcher.matches(labels ?? {});
}

/** Text for the `labelSelector` parameter. Keys and values must be valid, since the syntax has no escapes. */
export function formatLabelSelector(requirements: readonly LabelRequirement[]): string {
  return requirements.map((requirement) => formatRequirement(checked(requirement))).join(',');
}

function formatRequirement({ key, operator, values }: LabelRequirement): string {
  // Sorting puts an empty value first, where every version of Kubernetes reads it.
  const list = [...new Set(values)].sort().join(',');
  const spellings: Record<Operator, string> = {
    In: values.length === 1 ? `${key}=${list}` : `${key} in (${list})`,
    NotIn: values.length === 1 ? `${key}!=${list}` : `${key} notin (${list})`,
    Exists: key,
    DoesNotExist: `!${key}`,
    Gt: `${key}>${list}`,
    Lt: `${key}<${list}`,
  };
  return spellings[operator];
}

function readRequirement(tokens: Tokens): LabelRequirement {
  const negated = tokens.accept('!');
  const key = tokens.word();
  if (key === '') throw tokens.unexpected('identifier');
  if (negated) return { key, operator: 'DoesNotExist', values: [] };
  if (tokens.next === END || tokens.next === ',') return { key, operator: 'Exists', values: [] };

  const symbol = tokens.next;
  const operator = OPERATORS.get(symbol);
  if (!operator) throw tokens.unexpected([...OPERATORS.keys()].join(', '));
  tokens.accept(symbol);
  return { key, operator, values: WORD.test(symbol) ? readValues(tokens) : [tokens.word()] };
}

/** Reads `(a,b)`. A missing value is the empty string, so `()` holds one value and `(a,)` two. */
function readValues(tokens: Tokens): string[] {
  if (!tokens.accept('(')) throw tokens.unexpected("'('");
  const values = new Set<string>();
  do values.add(tokens.word());
  while (tokens.accept(','));
  if (!tokens.accept(')')) throw tokens.unexpected("',' or ')'");
  return [...values].sort();
}

function checked(requirement: LabelRequirement): LabelRequirement {
  const { key, operator, values } = requirement;
  const keyProblem = qualifiedNameProblem(key);
  if (keyProblem) throw invalidSelector(`invalid label key ${show(key)}: ${keyProblem}`);
  for (const value of values) {
    const problem = labelValueProblem(value);
    if (problem) throw invalidSelector(`invalid label value ${show(value)}: ${problem}`);
  }
  if ((operator === 'Gt' || operator === 'Lt') && int64Of(values[0]) === undefined) {
    throw invalidSelector("for 'Gt', 'Lt' operators, the value must be an integer");
  }
  return requirement;
}

function invalidSelector(why: string): StatusError {
  return badRequest(`invalid label selector: unable to parse requirement: ${why}`);
}

class Tokens {
  readonly #tokens: readonly string[];
  #index = 0;

  constructor(text: string) {
    this.#tokens = text.match(TOKEN) ?? [];
  }

  get next(): string {
    return this.#tokens[this.#index] ?? END;
  }

  accept(token: string): boolean {
    if (this.next !== token) return false;
    this.#index++;
    return true;
  }

  /** Takes a key or a value; gives the empty string if none comes next. */
  word(): string {
    const token = this.next;
    return WORD.test(token) && this.accept(token) ? token : '';
  }

  unexpected(expected: string): StatusError {
    return invalidSelector(`found ${this.next === END ? 'the end' : show(this.next)}, expected: ${expected}`);
  }
}
