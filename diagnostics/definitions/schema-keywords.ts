/** The checks of a node's keywords, other than its default and its rules. */
import { NAME_RULE_KEYWORD } from '../../apis/cozystack/schema-extensions.js';
import { show } from '../../apis/meta/field-errors.js';
import { isNumber, isObject } from '../../apis/meta/json.js';
import type { Mistake } from '../../apis/meta/mistakes.js';
import type { Schema } from '../../apis/meta/schema.js';
import { BOUNDS, toDouble } from '../../openapi/keywords.js';
import { READ_KEYWORDS } from '../../openapi/parse.js';
import { typesOf } from '../../openapi/structure.js';
import { jsonTypeName } from '../../openapi/validation/errors.js';
import { FORMATS, knownFormat } from '../../openapi/validation/formats.js';
import { ANYTHING, pathText } from '../../openapi/validation/lookup.js';
import { didYouMean, misspeltName } from '../../openapi/validation/spelling.js';
import { missingField, severityOf, type SpecSchema } from './fields.js';
import { error, warning, type Verdict } from './finding.js';
import type { SchemaNode } from './schema-nodes.js';
import { aValueOf } from './wording.js';

/** A verdict, with its place within a node of the schema. */
export type NodeFinding = Verdict & Pick<Mistake, 'place'>;

/** They check nothing, here or anywhere. */
const NOTES = [
  ...['title', 'description', 'example', 'examples', 'deprecated', 'readOnly', 'writeOnly', 'externalDocs'],
  ...['id', '$id', '$schema', '$anchor', '$comment', 'contentEncoding', 'contentMediaType'],
];
/** JSON Schema's keywords that check something elsewhere, some of which are spelt like ours. */
const UNSUPPORTED = [
  ...['additionalItems', 'dependencies', 'dependentRequired', 'dependentSchemas', 'minContains', 'maxContains'],
  ...['unevaluatedItems', 'unevaluatedProperties'],
];
const NUMERIC = ['integer', 'number'];
const KNOWN = [...READ_KEYWORDS, ...NOTES, NAME_RULE_KEYWORD];
const EXTENSIONS = KNOWN.filter((keyword) => keyword.startsWith('x-'));

export function* checkKeywords(spec: SpecSchema, node: SchemaNode): Generator<NodeFinding> {
  const { schema, field } = node;
  for (const keyword of Object.keys(schema)) {
    const verdict = checkKeyword(node, keyword);
    if (verdict) yield { ...verdict, place: [keyword] };
  }
  yield* checkNames(spec, node, 'required', node.typing, field);
  yield* checkNames(spec, node, 'x-kubernetes-list-map-keys', schema.items ?? ANYTHING, `${field}[*]`);
  yield* checkBounds(node);
  yield* checkChoices(node);
  const meant = schema.format && !knownFormat(schema.format) && misspeltName(schema.format, Object.keys(FORMATS));
  if (meant) {
    const message = `the format ${JSON.stringify(schema.format)} of ${field} is unknown, so it checks nothing`;
    yield { ...warning(message + didYouMean(meant)), place: ['format'] };
  }
}

function checkKeyword({ schema, field, parent }: SchemaNode, keyword: string): Verdict | undefined {
  const lead = `the keyword ${JSON.stringify(keyword)} in the schema of ${field}`;
  if (keyword === NAME_RULE_KEYWORD && parent) return warning(`${lead} is ignored, since it counts only at the root`);
  if (KNOWN.includes(keyword)) return undefined;
  if (UNSUPPORTED.includes(keyword)) return warning(`${lead} is not supported, so it checks nothing`);
  const ignored = `${lead} is unknown, so it is ignored`;
  const value = schema[keyword];
  // A vendor's own keyword, such as x-nullable, is no slip of the plain one.
  const isExtension = keyword.startsWith('x-');
  const meant = misspeltName(keyword, isExtension ? EXTENSIONS : KNOWN);
  if (meant) return (NOTES.includes(meant) ? warning : error)(ignored + didYouMean(meant));
  if (isExtension) return undefined;
  return warning(
    isObject(value) && value['type'] ? `${ignored}; to declare a field, put it under "properties"` : ignored,
  );
}

/** Checks a keyword that lists members of `object`. */
function* checkNames(
  spec: SpecSchema,
  { schema, field, role }: SchemaNode,
  keyword: 'required' | 'x-kubernetes-list-map-keys',
  object: Schema,
  objectField: string,
): Generator<NodeFinding> {
  for (const [index, key] of (schema[keyword] ?? []).entries()) {
    const missing = missingField(spec, object, objectField, [key]);
    if (!missing) continue;
    // A branch such as `not` may name an old field in order to forbid it.
    const isCertain = role !== 'other';
    const effect =
      keyword === 'required' && isCertain
        ? `a write that sets only declared fields gets a 422`
        : 'it matches no such field';
    const hint = missing.suggested ? didYouMean(pathText(missing.suggested)) : '';
    const message = `${keyword} of ${field} names ${JSON.stringify(key)}, but ${missing.reason}, so ${effect}${hint}`;
    yield { severity: severityOf(missing, isCertain), message, place: [keyword, index] };
  }
}

function* checkChoices({ schema, field }: SchemaNode): Generator<NodeFinding> {
  const types = typesOf(schema);
  if (!types) return;
  for (const [index, choice] of (schema.enum ?? []).entries()) {
    if (choice === null) continue;
    const type = jsonTypeName(choice);
    if (types.includes(type) || (isNumber(choice) && types.some((one) => NUMERIC.includes(one)))) continue;
    const cause = `the choice ${show(choice)} of ${field} is ${aValueOf([type])} and not ${aValueOf(types)}`;
    yield { ...error(`${cause}, so a write that takes it gets a 422`), place: ['enum', index] };
  }
}

function* checkBounds({ schema, field }: SchemaNode): Generator<NodeFinding> {
  for (const [lower, upper] of BOUNDS) {
    const [least, most] = [toDouble(schema[lower]), toDouble(schema[upper])];
    if (!(least > most)) continue;
    yield { ...error(`${lower} ${least} of ${field} is above its ${upper} ${most}, so no value fits`), place: [lower] };
  }
}
