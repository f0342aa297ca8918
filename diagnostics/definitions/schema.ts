/** The checks of `openAPISchema`. */
import { decodeJson } from '../../apis/codec/json-codec.js';
import { NAME_RULE_KEYWORD } from '../../apis/cozystack/schema-extensions.js';
import type { ApplicationDefinition } from '../../apis/cozystack/types.js';
import type { Turn } from '../../apis/flowcontrol/turns.js';
import { mistakesIn } from '../../apis/meta/mistakes.js';
import { followFieldPath } from '../../apis/meta/field-path.js';
import type { Schema } from '../../apis/meta/schema.js';
import { readSchema, type SchemaReading } from '../../openapi/parse.js';
import { parseNameRule, type NameRule } from '../../registry/apps/definitions/name-rule.js';
import { rulesForKind } from '../../registry/apps/kinds/kind-rules.js';
import { configurationProblem } from '../../registry/apps/names.js';
import type { SpecSchema } from './fields.js';
import { error, inSchema, NOT_WRITABLE, refusal, warning, type Finding } from './finding.js';
import { collectInTurns, inTurns } from './in-turns.js';
import { DefaultChecker } from './schema-defaults.js';
import { checkKeywords } from './schema-keywords.js';
import { schemaNodes } from './schema-nodes.js';
import { checkRules, RULES } from './schema-rules.js';
import { namePath } from './settings.js';
import type { ValueJudge } from './values.js';

const NO_CREATES = 'every create is refused';

/** As much of the schema as can be read. If nothing can, it is free-form, and `isRead` is false. */
export function readSchemaOf({ spec }: ApplicationDefinition): SchemaReading & { isRead: boolean } {
  try {
    return { ...readSchema(spec?.application?.openAPISchema ?? ''), isRead: true };
  } catch (cause) {
    return { ...readSchema(''), mistakes: mistakesIn(cause), isRead: false };
  }
}

/** Takes each faulty rule out of `spec.schema`, so that no default is blamed for it. */
export async function checkSchema(
  source: ApplicationDefinition,
  reading: ReturnType<typeof readSchemaOf>,
  { spec, judge, turn }: { spec: SpecSchema; judge: ValueJudge; turn: Turn },
): Promise<Finding[]> {
  const findings = reading.mistakes.map((mistake) => inSchema(mistake.place, refusal(mistake, NOT_WRITABLE)));
  if (reading.isRead) findings.push(...repeatedKeys(source.spec?.application?.openAPISchema ?? ''));
  findings.push(...checkNameLimits(source, spec.schema));
  const defaults = new DefaultChecker(judge);
  for await (const node of inTurns(schemaNodes(spec.schema), turn)) {
    const rules = await collectInTurns(checkRules(spec, node), turn);
    const sound = rules.filter(({ isSound }) => isSound);
    if (sound.length < rules.length) node.schema[RULES] = sound.map(({ rule }) => rule);
    const ofKeywords = await collectInTurns(checkKeywords(spec, node), turn);
    const ofNode = [...ofKeywords, ...rules.flatMap((rule) => rule.findings)];
    for (const { place, ...verdict } of [...ofNode, ...(await defaults.check(node, sound))]) {
      findings.push(inSchema(reading.placeOf(node.schema, ...place), verdict));
    }
  }
  return findings;
}

function repeatedKeys(text: string): Finding[] {
  if (text.trim() === '') return [];
  const { value, duplicates } = decodeJson(text);
  return duplicates.map((path) =>
    inSchema(
      followFieldPath(value, `.${path}`).place,
      warning(`the schema has ${path} twice, and only the last counts`),
    ),
  );
}

function checkNameLimits({ spec }: ApplicationDefinition, schema: Schema): Finding[] {
  const { kind = '' } = spec?.application ?? {};
  const { prefix = '' } = spec?.release ?? {};
  let nameRule: NameRule | undefined;
  try {
    nameRule = parseNameRule(schema);
  } catch (cause) {
    return mistakesIn(cause, NAME_RULE_KEYWORD).map((mistake) => inSchema(mistake.place, refusal(mistake, NO_CREATES)));
  }
  const problem = configurationProblem({ kind, prefix, nameRule, kindRules: rulesForKind(kind) });
  if (!problem) return [];
  const verdict = error(`${problem}, so ${NO_CREATES}`);
  return [nameRule?.minLength ? inSchema([NAME_RULE_KEYWORD], verdict) : { ...verdict, path: namePath('prefix') }];
}
