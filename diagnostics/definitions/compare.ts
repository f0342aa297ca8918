import { NAME_RULE_KEYWORD } from '../../apis/cozystack/schema-extensions.js';
import type { ApplicationDefinition } from '../../apis/cozystack/types.js';
import { show } from '../../apis/meta/field-errors.js';
import { canonicalJson, type Json } from '../../apis/meta/json.js';
import { tryParse } from '../../apis/meta/mistakes.js';
import type { Schema } from '../../apis/meta/schema.js';
import {
  CREATE_DEFAULTS,
  REFERENCES,
  SELECTABLE_FIELDS,
  SHORT_NAMES,
} from '../../registry/apps/definitions/definition.js';
import { parseNameRule } from '../../registry/apps/definitions/name-rule.js';
import { claimOf, type Claim } from './claims.js';
import { compareSchemas } from './compare-schemas.js';
import { listEntries } from './entries.js';
import {
  annotationPath,
  error,
  inSchema,
  publicFinding,
  warning,
  type DefinitionFinding,
  type Finding,
} from './finding.js';
import { narrowings } from './narrowings.js';
import { readSchemaOf } from './schema.js';
import { namePath } from './settings.js';
import { checkShape } from './shape.js';

const RENAMES = [
  ['kind', error, 'existing applications are no longer found, and their manifests are refused'],
  ['plural', error, 'the URLs and RBAC rules that have the old one stop working'],
  [
    'prefix',
    error,
    'existing applications get other names, and a manifest that is applied again makes a second release',
  ],
  ['singular', warning, 'kubectl may no longer know the old one'],
] as const;

/** For each annotation that holds a list: the keys of an entry that count, and what its loss means. */
const ENTRIES = [
  [REFERENCES, ['path', 'kind'], warning, 'an application that it protected can be deleted'],
  [
    CREATE_DEFAULTS,
    ['path', 'from', 'value', 'when', 'overSchemaDefault'],
    warning,
    'new applications may get another value, or none',
  ],
  [SELECTABLE_FIELDS, ['jsonPath'], error, 'a list or a watch that selects by it is refused'],
] as const;

/**
 * What the next version of a definition breaks for the applications and manifests of the previous one. Each finding is
 * placed in `next`. It passes over a part that cannot be read in either, which `checkDefinition` reports.
 * `oldFindings` are those of `previous`: an annotation that had an error is being mended, and so is passed over too.
 */
export function compareDefinitions(
  previous: ApplicationDefinition,
  next: ApplicationDefinition,
  oldFindings: readonly DefinitionFinding[] = [],
): DefinitionFinding[] {
  const [before, after] = [checkShape(previous).source, checkShape(next).source];
  const [oldNames, newNames] = [claimOf(before), claimOf(after)];
  const findings = oldNames && newNames ? [...compareNames(oldNames, newNames)] : [];
  findings.push(...compareEntries(before, after, oldFindings));
  const [oldSchema, newSchema] = [readSchemaOf(before), readSchemaOf(after)];
  if (oldSchema.mistakes.length === 0 && newSchema.mistakes.length === 0) {
    for (const { node, place, ...verdict } of compareSchemas(oldSchema.schema, newSchema.schema, 'spec')) {
      findings.push(inSchema(newSchema.placeOf(node, ...place), verdict));
    }
    const [oldRule, newRule] = [oldSchema, newSchema].map(({ schema }) => nameRuleOf(schema));
    for (const { place, ...verdict } of oldRule && newRule ? narrowings(oldRule, newRule, 'metadata.name') : []) {
      findings.push(inSchema([NAME_RULE_KEYWORD, ...place], verdict));
    }
  }
  return findings.map(publicFinding);
}

function* compareNames(before: Claim, after: Claim): Generator<Finding> {
  for (const [key, verdict, effect] of RENAMES) {
    if (before[key] === after[key]) continue;
    const change = `from ${JSON.stringify(before[key])} to ${JSON.stringify(after[key])}`;
    yield { ...verdict(`the ${key} changes ${change}, so ${effect}`), path: namePath(key) };
  }
  for (const name of before.shortNames.filter((one) => !after.shortNames.includes(one))) {
    const message = `the short name ${name} is removed, so kubectl no longer knows it`;
    yield { ...warning(message), path: annotationPath(SHORT_NAMES) };
  }
}

function* compareEntries(
  before: ApplicationDefinition,
  after: ApplicationDefinition,
  oldFindings: readonly DefinitionFinding[],
): Generator<Finding> {
  for (const [annotation, keys, verdict, effect] of ENTRIES) {
    if (oldFindings.some(({ severity, path }) => severity === 'error' && path.at(-1) === annotation)) continue;
    const identities = (source: ApplicationDefinition): Json[][] =>
      listEntries(source, annotation).map(({ value }) =>
        keys.map((key) => (key === 'overSchemaDefault' ? value[key] === true : (value[key] ?? null))),
      );
    const kept = new Set(identities(after).map(canonicalJson));
    for (const identity of identities(before).filter((one) => !kept.has(canonicalJson(one)))) {
      const message = `${annotation}: the entry for ${show(identity[0])} is changed or removed, so ${effect}`;
      yield { ...verdict(message), path: annotationPath(annotation) };
    }
  }
}

/** The rule has the keywords of a string's schema. `undefined` if it cannot be used. */
function nameRuleOf(schema: Schema): Schema | undefined {
  return tryParse(() => (parseNameRule(schema) ? (schema[NAME_RULE_KEYWORD] as Schema) : {}));
}
