/** The checks of the annotation `create-defaults`. `doctor` checks a `from` against the platform's Secret. */
import type { ApplicationDefinition } from '../../apis/cozystack/types.js';
import type { Turn } from '../../apis/flowcontrol/turns.js';
import { ITEMS } from '../../apis/meta/json-path.js';
import { withPaths, type Json } from '../../apis/meta/json.js';
import { tryParse } from '../../apis/meta/mistakes.js';
import { hasDefault } from '../../openapi/defaulting/defaults.js';
import { ANYTHING, lookUpPath, orAnything, pathText } from '../../openapi/validation/lookup.js';
import { didYouMean } from '../../openapi/validation/spelling.js';
import { CREATE_DEFAULTS } from '../../registry/apps/definitions/definition.js';
import { rulesForKind } from '../../registry/apps/kinds/kind-rules.js';
import { validateMemory } from '../../registry/apps/kinds/memory-floor.js';
import { parseDefaultRules, parseRulePath } from '../../registry/apps/platform-defaults/rules.js';
import { listEntries, type Entry } from './entries.js';
import { checkExpression, isTested } from './expressions.js';
import { missingSpecField, severityOf, type SpecSchema } from './fields.js';
import { annotationRefusals, error, NOT_WRITABLE, warning, type Finding, type Verdict } from './finding.js';
import { inTurns } from './in-turns.js';
import { problemOf, undeclaredKeys, type ValueJudge } from './values.js';

const FAILS = 'a create that leaves the field out gets a 500';

/** The fields that the kind's built-in rules fill or read and, with `declared`, those that its own rules fill. */
export function platformFieldsOf(source: ApplicationDefinition, { declared }: { declared: boolean }): string[] {
  const { rules = [], reads = [] } = rulesForKind(source.spec?.application?.kind ?? '').platformDefaults ?? {};
  const own = declared ? listEntries(source, CREATE_DEFAULTS).flatMap((entry) => keysOf(entry)?.join('.') ?? []) : [];
  return [...rules.map(({ path }) => path), ...reads.map((keys) => keys.join('.')), ...own].map(
    (path) => `spec.${path}`,
  );
}

export async function checkCreateDefaults(
  source: ApplicationDefinition,
  { spec, judge, turn }: { spec: SpecSchema; judge: ValueJudge; turn: Turn },
): Promise<Finding[]> {
  const builtIn = rulesForKind(source.spec?.application?.kind ?? '').platformDefaults?.rules ?? [];
  const text = source.metadata.annotations?.[CREATE_DEFAULTS];
  const findings = annotationRefusals(CREATE_DEFAULTS, NOT_WRITABLE, () => parseDefaultRules(builtIn, text));
  // A rule's own path must not vouch for itself.
  const declared = { ...spec, platformFields: platformFieldsOf(source, { declared: false }) };
  for await (const entry of inTurns(listEntries(source, CREATE_DEFAULTS), turn)) {
    const [keys, { value, when }] = [keysOf(entry), entry.value];
    const ofPath = keys && checkPath(declared, keys);
    if (ofPath) findings.push(entry.at(['path'], ofPath));
    if (keys && value !== undefined && value !== null)
      findings.push(...(await checkValue(spec, judge, entry, keys, value)));
    if (typeof when === 'string') findings.push(...checkCondition(spec, when).map((one) => entry.at(['when'], one)));
  }
  return findings;
}

function keysOf({ value: { path } }: Entry): string[] | undefined {
  return tryParse(() => parseRulePath(path));
}

function checkPath(spec: SpecSchema, keys: string[]): Verdict | undefined {
  const missing = missingSpecField(spec, keys);
  if (!missing) return undefined;
  const { reason, suggested, absence } = missing;
  const severity = severityOf(missing, false);
  const stored = severity === 'error' ? 'the wrong key is stored' : 'a key is stored that the chart may not read';
  const hint = suggested && !suggested.includes(ITEMS) ? didYouMean(pathText(suggested)) : '';
  const effect = absence === 'impossible' ? 'it fills nothing, or fails the create' : stored;
  return {
    severity,
    message: `the path ${JSON.stringify(keys.join('.'))} names no field, since ${reason}, so ${effect}${hint}`,
  };
}

async function checkValue(
  { schema: root }: SpecSchema,
  judge: ValueJudge,
  entry: Entry,
  keys: string[],
  value: Json,
): Promise<Finding[]> {
  const [schema, field] = [orAnything(lookUpPath(root, keys)), ['spec', ...keys].join('.')];
  const ofSchema = await judge.refusals(schema, field, value);
  const ofMemory = validateMemory(root, withPaths({}, [[keys, value]])).map((one) =>
    problemOf(schema, field, value, one),
  );
  return [
    ...(ofSchema.length ? ofSchema : ofMemory).map(({ place, message }) =>
      entry.at(['value', ...place], error(`the value is invalid, so ${FAILS}: ${message}`)),
    ),
    ...Array.from(undeclaredKeys(schema, field, value), ({ place, message }) =>
      entry.at(['value', ...place], warning(`the value has ${message}`)),
    ),
  ];
}

function checkCondition(spec: SpecSchema, when: string): Verdict[] {
  const variables = { spec: { schema: spec.schema, field: 'spec' }, cluster: { schema: ANYTHING } };
  const { verdicts, reads } = checkExpression(spec, when, {
    variables,
    typed: false,
    result: 'boolean',
    effect: FAILS,
  });
  // A condition sees the spec as the caller sent it, without schema defaults.
  const unguarded = reads.filter(({ parent, key, field, found }) => {
    const isAlwaysSent = typeof found === 'string' || (parent.schema.required?.includes(key) && !hasDefault(found));
    return !isAlwaysSent && !isTested(reads, field);
  });
  for (const field of new Set(unguarded.map((read) => read.field))) {
    verdicts.push(warning(`reads ${field} without has(), so a create that leaves that out may get a 500`));
  }
  return verdicts.map((verdict) => ({ ...verdict, message: `when ${verdict.message}` }));
}
