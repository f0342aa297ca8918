import { createHash } from 'node:crypto';
import { show } from './field-errors.js';
import { getOwn, getPath, plainText, type JsonObject } from './json.js';
import type { FieldRequirement } from './options.js';
import { badRequest, type StatusError } from './status.js';
import type { StringMap } from './types.js';
import { ValueTest } from './value-test.js';

const NAME = 'metadata.name';
const NAMESPACE = 'metadata.namespace';
/** The text between commas. A comma after a backslash is part of the term. */
const TERM = /(?:[^\\,]+|\\.?)+/gs;
const OPERATOR = /!=|==?/;
const SHA256_HEX_LENGTH = 64;

type FieldTests = { name: ValueTest; namespace: ValueTest; selectable: Map<string, ValueTest> };

const TESTS = new WeakMap<readonly FieldRequirement[], FieldTests>();

/** Parses the `fieldSelector` parameter, with any keys. Spaces are not trimmed, and empty terms are skipped. */
export function parseFieldSelector(text: string): FieldRequirement[] {
  const terms = text.match(TERM) ?? [];
  return terms.map(parseTerm).filter(({ key, value }) => key !== '' || value !== '');
}

export function checkSupportedFields(
  requirements: readonly FieldRequirement[],
  selectable: readonly string[] = [],
): void {
  const unsupported = requirements.find(({ key }) => key !== NAME && key !== NAMESPACE && !selectable.includes(key));
  if (unsupported) throw badRequest(`field label not supported: ${unsupported.key}`);
}

/** Tests only the terms on the name and the namespace. The requirements must not change after a match. */
export function matchesFields(
  requirements: readonly FieldRequirement[],
  { name = '', namespace = '' }: { name?: string; namespace?: string },
): boolean {
  if (requirements.length === 0) return true;
  const tests = testsOf(requirements);
  return tests.name.passes(name) && tests.namespace.passes(namespace);
}

export function hasSelectableFields(requirements: readonly FieldRequirement[]): boolean {
  return requirements.length > 0 && testsOf(requirements).selectable.size > 0;
}

/** Tests the other terms, against what `selectableValues` gave for an object. */
export function matchesSelectableFields(
  requirements: readonly FieldRequirement[],
  values: StringMap | undefined,
): boolean {
  if (requirements.length === 0) return true;
  for (const [key, test] of testsOf(requirements).selectable) if (!test.passes(getOwn(values, key) ?? '')) return false;
  return true;
}

/** What selectors need of an object, which is small whatever the object holds. A missing or null field is empty. */
export function selectableValues(object: JsonObject, fields: readonly string[]): StringMap {
  return Object.fromEntries(fields.map((key) => [key, comparable(plainText(getPath(object, key.split('.')) ?? ''))]));
}

/** A long value is compared by its hash, which is longer than any value that stands for itself. */
function comparable(value: string): string {
  return value.length < SHA256_HEX_LENGTH ? value : createHash('sha256').update(value).digest('hex');
}

function testsOf(requirements: readonly FieldRequirement[]): FieldTests {
  const known = TESTS.get(requirements);
  if (known) return known;
  const tests = { name: new ValueTest(), namespace: new ValueTest(), selectable: new Map<string, ValueTest>() };
  for (const { key, operator, value } of requirements) {
    const builtIn = key === NAME ? tests.name : key === NAMESPACE ? tests.namespace : undefined;
    const test = builtIn ?? tests.selectable.get(key) ?? new ValueTest();
    if (!builtIn) tests.selectable.set(key, test);
    const values = [builtIn ? value : comparable(value)];
    if (operator === 'In') test.allowOnly(values);
    else test.exclude(values);
  }
  TESTS.set(requirements, tests);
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
