/** A definition in a file has not been through its CRD, so it may have any shape. */
import type { ApplicationDefinition } from '../../apis/cozystack/types.js';
import { show } from '../../apis/meta/field-errors.js';
import { getOwn, isObject, mapMembers, type Json } from '../../apis/meta/json.js';
import { placeText, type Place } from '../../apis/meta/place.js';
import { memberSchema, type Schema } from '../../apis/meta/schema.js';
import { jsonTypeName } from '../../openapi/validation/errors.js';
import { suggestion } from '../../openapi/validation/spelling.js';
import { listsItsKeys } from '../../openapi/validation/unknown-keys.js';
import { error, warning, type Finding, type Verdict } from './finding.js';
import { aValueOf } from './wording.js';

type Spec = NonNullable<ApplicationDefinition['spec']>;
/** With every key, so that the compiler reports a field that the type gains or loses. */
type Fields<K extends keyof Spec> = Record<keyof NonNullable<Spec[K]>, Schema>;

const TEXT: Schema = { type: 'string' };
const TEXT_MAP: Schema = { type: 'object', additionalProperties: TEXT };
const object = (properties: Record<string, Schema>, ...required: string[]): Schema => ({
  type: 'object',
  properties,
  required,
});
/** Its other keys are not this server's concern. */
const open = (schema: Schema): Schema => ({ ...schema, additionalProperties: true });

const CHART_KIND: Schema = { ...TEXT, enum: ['OCIRepository', 'HelmChart', 'ExternalArtifact'] };
const HEALTH_CHECK = { apiVersion: TEXT, kind: TEXT, current: TEXT, inProgress: TEXT, failed: TEXT };
const APPLICATION: Fields<'application'> = { kind: TEXT, plural: TEXT, singular: TEXT, openAPISchema: TEXT };
const RELEASE: Fields<'release'> = {
  prefix: TEXT,
  labels: TEXT_MAP,
  chartRef: object({ apiVersion: TEXT, kind: CHART_KIND, name: TEXT, namespace: TEXT }, 'kind', 'name'),
  waitStrategy: { ...TEXT, enum: ['poller', 'legacy'] },
  healthCheckExprs: { type: 'array', items: object(HEALTH_CHECK, 'apiVersion', 'kind', 'current') },
};
const SPEC = {
  application: object(APPLICATION, ...Object.keys(APPLICATION)),
  release: object(RELEASE, 'prefix', 'chartRef'),
};
const DEFINITION = open(
  object(
    {
      metadata: open(object({ name: TEXT, annotations: TEXT_MAP }, 'name')),
      spec: open(object(SPEC, 'application', 'release')),
    },
    'metadata',
    'spec',
  ),
);

const UNKNOWN_SETTING =
  "; check the spelling, or if a newer Cozystack has added it, upgrade this server or keep to Cozystack's own";

/** The definition without its values of a wrong type, which the other checks can then rely on. */
export function checkShape(source: unknown): { source: ApplicationDefinition; findings: Finding[] } {
  const findings: Finding[] = [];
  const kept = conform(DEFINITION, (source ?? {}) as Json, [], (path, verdict) => findings.push({ ...verdict, path }));
  const { metadata = {}, spec } = (kept ?? {}) as Partial<ApplicationDefinition>;
  return { source: { metadata, spec }, findings };
}

/** The warning for a setting that this server does not have. `hint` suggests another. */
export function unknownSetting(name: string, hint: string): Verdict {
  return warning(`this server does not know, and so ignores, ${name}${hint || UNKNOWN_SETTING}`);
}

function conform(
  schema: Schema,
  value: Json,
  path: Place,
  report: (path: Place, verdict: Verdict) => void,
): Json | undefined {
  const refuse = (place: Place, problem: string, hint = ''): void =>
    report(
      place,
      error(`${placeText(place) || 'the definition'} ${problem}; as it is, the definition cannot be applied${hint}`),
    );
  const type = value === null ? 'null' : jsonTypeName(value);
  if (type !== schema.type) {
    refuse(path, `must be ${aValueOf([schema.type ?? ''])}, not ${aValueOf([type])}`);
    return undefined;
  }
  if (typeof value === 'string' && schema.enum?.includes(value) === false) {
    const choices = schema.enum as string[];
    refuse(path, `is ${show(value)} and must be one of ${choices.join(', ')}`, suggestion(value, choices));
  }
  if (Array.isArray(value))
    return value.map((item, i) => conform(schema.items ?? {}, item, [...path, i], report) ?? {});
  if (!isObject(value)) return value;

  for (const key of schema.required ?? [])
    if ((getOwn(value, key) ?? null) === null) refuse([...path, key], 'is missing');
  return mapMembers(value, (member, key) => {
    const [declared, place] = [memberSchema(schema, key), [...path, key]];
    if (member === null) return undefined;
    if (declared) return conform(declared, member, place, report);
    if (listsItsKeys(schema)) {
      report(place, unknownSetting(placeText(place), suggestion(key, Object.keys(schema.properties ?? {}))));
    }
    return member;
  });
}
