import type { HelmRelease } from '../../../apis/helm/types.js';
import { objectAt, type Json } from '../../../apis/meta/json.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { lastAppliedOf, wasSavedWithoutApply } from '../../generic/fieldmanager/last-applied.js';
import { hasApplier } from '../../generic/fieldmanager/managed-fields.js';
import type { ObjectVersion } from '../../generic/store/strategy.js';
import {
  isEmptyValue,
  isSchemaDefault,
  isSet,
  objectPath,
  readsTheSame,
  sortedSet,
  valueAt,
  withoutValues,
} from './fields.js';
import type { DefaultedKind, KindDefaults } from './kind-defaults.js';
import { guessedAmong, listedPaths } from './record.js';

/** Each state of a field, with its meaning. */
export const STATES = {
  current: "It holds the platform's value of today.",
  chosen: "It holds the owner's own value, or one that a manifest names.",
  changed: 'The platform filled it, and its default has changed since.',
  missing: 'It is unset.',
  'schema-default': "It holds the schema's default, which a form sends even if the user chose nothing.",
  unrecorded: 'The release does not record who chose its value, so that counts as a platform default.',
} as const;

export type FieldState = {
  path: string;
  state: keyof typeof STATES;
  /** The stored value, and the one that a create would get today. Each is null where there is none. */
  stored: Json;
  current: Json;
};

/** Compares an application with what a create would give it today. Throws `RuleFailure`. */
export function fieldStates(
  kind: DefaultedKind,
  today: KindDefaults,
  version: ObjectVersion<HelmRelease>,
): FieldState[] {
  const { schema } = kind;
  const spec = objectAt(version.stored, 'spec');
  const listed = listedPaths(version.stored['status']);
  const guessed = guessedAmong(version.backing, listed);
  // An owner opts out by an empty value, so only a record can say that one is the platform's.
  const platformPaths = listed.filter((path) => !guessed.includes(path) || !isEmptyValue(valueAt(spec, path)));
  const asSent = withoutValues(spec, platformPaths);
  const refilled = today.fill(asSent).spec;
  const isNamed = namedByManifest(kind, version.served);

  function ofPlatformDefault(path: string, stored: Json, current: Json): FieldState['state'] | undefined {
    if (isNamed(path)) return 'chosen';
    if (readsTheSame(schema, path, stored, current)) return 'current';
    if (!guessed.includes(path)) return 'changed';
    if (!isSchemaDefault(schema, spec, path)) return 'unrecorded';
    return isSet(current) ? 'schema-default' : undefined;
  }

  function ofOtherField(path: string, stored: Json, current: Json): FieldState['state'] | undefined {
    if (!isSet(current)) return undefined;
    if (!isSet(stored)) return 'missing';
    const optsOut = isEmptyValue(stored) && !overridesSchemaDefault(kind, path);
    const mayBeFromForm = isSchemaDefault(schema, spec, path) && !optsOut && !isNamed(path);
    return mayBeFromForm && !readsTheSame(schema, path, stored, current) ? 'schema-default' : 'chosen';
  }

  return sortedSet([...platformPaths, ...today.paths]).flatMap((path) => {
    const isPlatforms = platformPaths.includes(path);
    const stored = valueAt(spec, path) ?? null;
    const current = (isPlatforms ? valueAt(refilled, path) : today.valueFor(asSent, path)) ?? null;
    const state = (isPlatforms ? ofPlatformDefault : ofOtherField)(path, stored, current);
    return state ? [{ path, state, stored, current }] : [];
  });
}

/** Tells whether a manifest states a value for a path. Its next apply would then undo a refresh. */
export function namedByManifest(kind: DefaultedKind, served: KubeObject): (path: string) => boolean {
  const copy = lastAppliedOf(served);
  // `kubectl create` and `replace` overwrite the copy with whatever they send. An export says itself which values it did not choose.
  const exported = wasSavedWithoutApply(served) ? listedPaths(copy?.['status']) : [];
  return (path) => {
    const lastApplied = exported.includes(path) ? undefined : objectAt(copy, 'spec');
    const applied = hasApplier(served, objectPath(path)) ? objectAt(served, 'spec') : undefined;
    const countsAsUnset = overridesSchemaDefault(kind, path);
    return [applied, lastApplied].some(
      (spec) => isSet(valueAt(spec, path)) && !(countsAsUnset && isSchemaDefault(kind.schema, spec, path)),
    );
  };
}

function overridesSchemaDefault({ defaultRules }: DefaultedKind, path: string): boolean {
  return defaultRules.some(({ name, overSchemaDefault }) => name === path && overSchemaDefault);
}
