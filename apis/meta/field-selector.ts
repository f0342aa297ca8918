import { show } from './field-errors.js';
import type { FieldRequirement } from './options.js';
import { badRequest, type StatusError } from './status.js';
import { ValueTest } from './value-test.js';

const NAME = 'metadata.name';
const NAMESPACE = 'metadata.namespace';
/** The text between commas. A comma after a backslash is part of the term. */
const TERM = /(?:[^\\,]+|\\.?)+/gs;
const OPERATOR = /!=|==?/;

type FieldTests = Record<'name' | 'namespace' | 'others', ValueTest>;

const TESTS = new WeakMap<readonly FieldRequirement[], FieldTests>();

/** Parses the `fieldSelector` parameter, with any keys. Spaces are not trimmed, and empty terms are skipped. */
export function parseFieldSelector(text: string): FieldRequirement[] {
  const terms = text.match(TERM) ?? [];
  return terms.map(parseTerm).filter(({ key, value }) => key !== '' || value !== '');
}

export function checkSupportedFields(requirements: readonly FieldRequirement[]): void {
  const unsupported = requirements.find(({ key }) => key !== NAME && key !== NAMESPACE);
  if (unsupported) throw badRequest(`field label not supported: ${unsupported.key}`);
}

/** Any field but the name and the namespace reads as empty. The requirements must not change after a match. */
export function matchesFields(
  requirements: readonly FieldRequirement[],
  { name = '', namespace = '' }: { name?: string; namespace?: string },
): boolean {
  if (requirements.length === 0) return true;
  let tests = TESTS.get(requirements);
  if (!tests) TESTS.set(requirements, (tests = testsOf(requirements)));
  return tests.name.passes(name) && tests.namespace.passes(namespace) && tests.others.passes('');
}

function testsOf(requirements: readonly FieldRequirement[]): FieldTests {
  const tests = { name: new ValueTest(), namespace: new ValueTest(), others: new ValueTest() };
  for (const { key, operator, value } of requirements) {
    const test = key === NAME ? tests.name : key === NAMESPACE ? tests.namespace : tests.others;
    if (operator === 'In') test.allowOnly([value]);
    else test.exclude([value]);
  }
  return tests;
}

/** The value that the selector requires this field to equal, if any: Kubernetes' `RequiresExactMatch`. */
export function exactValue(requirements: readonly FieldRequirement[], key: string): string | undefined {
  return requirements.find((requirement) => requirement.key === key && requirement.operator === 'In')?.value;
}

/** Text for the `fieldSelector` parameter, with the values escaped. */
export function formatFieldSelector(requirements: readonly FieldRequirement[]): string {
  return requirements
    .map(({ key, operator, value }) => `${key}${operator === 'In' ? '=' : '!='}${value.replace(/[\\,=]/g, '\\$&')}`)
    .join(',');
}

function parseTerm(term: string): FieldRequirement {
  const match = OPERATOR.exec(term);
  if (!match) throw invalidSelector(`can't understand ${show(term)}: expected =, == or !=`);
  const value = term.slice(match.index + match[0].length).replace(/\\.?|=/gs, unescape);
  return { key: term.slice(0, match.index), operator: match[0] === '!=' ? 'NotIn' : 'In', value };
}

function unescape(sequence: string): string {
  if (sequence === '=') throw invalidSelector("unescaped '=' in a value");
  if (!/^\\[\\,=]$/.test(sequence)) throw invalidSelector(`invalid escape sequence ${show(sequence)}`);
  return sequence.slice(1);
}

function invalidSelector(why: string): StatusError {
  return badRequest(`invalid field selector: ${why}`);
}
