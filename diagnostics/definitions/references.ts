/** The checks of the annotation `references`. */
import type { ApplicationDefinition } from '../../apis/cozystack/types.js';
import { ITEMS } from '../../apis/meta/json-path.js';
import {
  admits,
  admittedTypes,
  lookUpPath,
  orAnything,
  pathText,
  type PathStep,
} from '../../openapi/validation/lookup.js';
import { didYouMean, suggestion } from '../../openapi/validation/spelling.js';
import { REFERENCES } from '../../registry/apps/definitions/definition.js';
import { parseReferences, referenceSteps } from '../../registry/apps/definitions/references.js';
import type { Claim } from './claims.js';
import { listEntries } from './entries.js';
import { missingSpecField, severityOf, type SpecSchema } from './fields.js';
import { annotationRefusals, error, NOT_WRITABLE, type Finding, type Verdict } from './finding.js';
import { aValueOf } from './wording.js';

const UNPROTECTED = 'so an application that is in use can be deleted';

export function* checkReferencePaths(source: ApplicationDefinition, spec: SpecSchema): Generator<Finding> {
  yield* annotationRefusals(REFERENCES, NOT_WRITABLE, () => parseReferences(source.metadata.annotations?.[REFERENCES]));
  for (const entry of listEntries(source, REFERENCES)) {
    const steps = referenceSteps(entry.value['path'])?.flatMap(({ key, each }): PathStep[] =>
      each ? [key, ITEMS] : [key],
    );
    const verdict = steps && checkPath(spec, steps);
    if (verdict) yield entry.at(['path'], verdict);
  }
}

/** `claims` are those of every definition, this one included. */
export function* checkReferenceKinds(source: ApplicationDefinition, claims: readonly Claim[]): Generator<Finding> {
  for (const entry of listEntries(source, REFERENCES)) {
    const { kind } = entry.value;
    if (typeof kind !== 'string' || !kind || claims.some((claim) => claim.kind === kind)) continue;
    const kinds = new Map(
      claims.flatMap((one) => [one.kind, one.plural, ...one.shortNames].map((name) => [name, one.kind])),
    );
    const hint = suggestion(kind, [...kinds.keys()], (name) => kinds.get(name) ?? name);
    yield entry.at(['kind'], error(`no definition has the kind ${JSON.stringify(kind)}, ${UNPROTECTED}${hint}`));
  }
}

function checkPath(spec: SpecSchema, steps: PathStep[]): Verdict | undefined {
  const lead = `the path ${JSON.stringify(pathText(steps))} finds no name`;
  const missing = missingSpecField(spec, steps);
  if (missing) {
    const hint = missing.suggested
      ? didYouMean(pathText(pathToName(spec, missing.suggested) ?? missing.suggested))
      : '';
    return { severity: severityOf(missing, true), message: `${lead}, since ${missing.reason}, ${UNPROTECTED}${hint}` };
  }
  const found = orAnything(lookUpPath(spec.schema, steps));
  if (admits(found, 'string')) return undefined;
  const meant = pathToName(spec, steps);
  const hint = meant ? didYouMean(pathText(meant)) : '';
  return error(`${lead}, since it leads to ${aValueOf(admittedTypes(found))} and not a string, ${UNPROTECTED}${hint}`);
}

/** The path, continued to the string that a list or an object there most likely holds a name in. */
function pathToName({ schema }: SpecSchema, steps: PathStep[]): PathStep[] | undefined {
  const endings: PathStep[][] = [[], [ITEMS], ['name'], [ITEMS, 'name']];
  return endings
    .map((ending) => [...steps, ...ending])
    .find((path) => admittedTypes(orAnything(lookUpPath(schema, path)))?.includes('string'));
}
