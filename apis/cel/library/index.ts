import type { Meter } from '../runtime/cost.js';
import { overloadKey, type Overload } from '../runtime/overloads.js';
import type { Expression } from '../runtime/syntax.js';
import { CelType } from '../runtime/values.js';
import { AUTHORIZER } from './authorizer.js';
import { CONVERSIONS } from './conversions.js';
import { LISTS } from './lists.js';
import { NAMED_FORMATS } from './named-formats.js';
import { NETWORK } from './network.js';
import { OPERATORS } from './operators.js';
import { OPTIONALS } from './optionals.js';
import { PATCHES } from './patches.js';
import { QUANTITY } from './quantity.js';
import { compileRegex, REGEX } from './regex.js';
import { SEMVER } from './semver.js';
import { STRING_FORMAT } from './string-format.js';
import { STRINGS } from './strings.js';
import { TIME, toDuration, toTimestamp } from './time.js';
import { URLS } from './url.js';

const LIBRARIES = [
  OPERATORS,
  CONVERSIONS,
  STRINGS,
  LISTS,
  OPTIONALS,
  REGEX,
  TIME,
  STRING_FORMAT,
  QUANTITY,
  SEMVER,
  NETWORK,
  URLS,
  NAMED_FORMATS,
  AUTHORIZER,
  PATCHES,
];

const OVERLOADS = new Map<string, Overload[]>();
for (const overload of LIBRARIES.flat())
  OVERLOADS.set(overload.key, [...(OVERLOADS.get(overload.key) ?? []), overload]);

export function overloadsOf(name: string, isMethod: boolean, arity: number): readonly Overload[] | undefined {
  return OVERLOADS.get(overloadKey(name, isMethod, arity));
}

/** Without operators. One in a namespace has that before it, as `sets.contains` does. */
export const FUNCTION_NAMES: readonly string[] = [
  ...new Set([...OVERLOADS.keys()].flatMap((key) => /[a-z][\w.]+/i.exec(key) ?? [])),
];

/** The types that an expression can name, as in `type(self) == string`. */
export const NAMED_TYPES: ReadonlyMap<string, CelType> = new Map(
  [
    ...['bool', 'int', 'uint', 'double', 'string', 'bytes', 'list', 'map', 'null_type', 'type', 'optional_type'],
    ...['google.protobuf.Timestamp', 'google.protobuf.Duration', 'net.IP', 'net.CIDR'],
  ].map((name) => [name, new CelType(name)]),
);

const LITERAL_CHECKS = new Map<string, { position: number; check: (text: string, meter: Meter) => unknown }>([
  ['matches', { position: 1, check: compileRegex }],
  ['find', { position: 1, check: compileRegex }],
  ['findAll', { position: 1, check: compileRegex }],
  ['duration', { position: 0, check: toDuration }],
  ['timestamp', { position: 0, check: toTimestamp }],
]);

/** Throws for a malformed literal pattern, duration or timestamp, so that the mistake shows at compile time. */
export function checkLiteral(name: string, operands: readonly Expression[], meter: Meter): void {
  const rule = LITERAL_CHECKS.get(name);
  const operand = rule && operands[rule.position];
  if (operand?.kind === 'literal' && typeof operand.value === 'string') rule?.check(operand.value, meter);
}
