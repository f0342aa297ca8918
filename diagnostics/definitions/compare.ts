import type { ApplicationDefinition } from '../../apis/cozystack/types.js';
import { SHORT_NAMES } from '../../registry/apps/definitions/definition.js';
import { claimOf, type Claim } from './claims.js';
import { compareSchemas } from './compare-schemas.js';
import {
  annotationPath,
  error,
  inSchema,
  publicFinding,
  warning,
  type DefinitionFinding,
  type Finding,
} from './finding.js';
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

/**
 * What the next version of a definition breaks for the applications and manifests of the previous one. Each finding is
 * placed in `next`. It passes over a part that cannot be read in either, which `checkDefinition` reports.
 */
export function compareDefinitions(previous: ApplicationDefinition, next: ApplicationDefinition): DefinitionFinding[] {
  const [before, after] = [checkShape(previous).source, checkShape(next).source];
  const [oldNames, newNames] = [claimOf(before), claimOf(after)];
  const findings = oldNames && newNames ? [...compareNames(oldNames, newNames)] : [];
  const [oldSchema, newSchema] = [readSchemaOf(before), readSchemaOf(after)];
  if (oldSchema.mistakes.length === 0 && newSchema.mistakes.length === 0) {
    for (const { node, place, ...verdict } of compareSchemas(oldSchema.schema, newSchema.schema, 'spec')) {
      findings.push(inSchema(newSchema.placeOf(node, ...place), verdict));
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
