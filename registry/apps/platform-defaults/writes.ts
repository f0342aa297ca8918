/** Decides, for a create and for an update, which values of the spec are the platform's. */
import { field, type FieldError } from '../../../apis/meta/field-errors.js';
import { getPath, jsonEqual, type Json, type JsonObject } from '../../../apis/meta/json.js';
import type { RequestContext } from '../../generic/resource.js';
import type { PlatformDefaulter } from './defaulter.js';
import { isSchemaDefault, isSet, valueAt, withoutValues } from './fields.js';
import type { DefaultedKind, Filled } from './kind-defaults.js';
import { MAX_PATHS } from './record.js';

export interface DefaultedWrite {
  kind: DefaultedKind;
  defaulter: PlatformDefaulter;
  context: RequestContext;
}

export interface Defaulted extends Filled {
  /** The paths for which the platform has a value, as far as this write has had to find out. */
  offered: readonly string[];
}

/** The paths that a status lists as platform defaults. */
export function listedPaths(status: Json | undefined): string[] {
  const listed = getPath(status, ['platformDefaults']);
  return Array.isArray(listed) ? listed.filter((path) => typeof path === 'string') : [];
}

export function validateListedPaths({ length }: readonly string[]): FieldError[] {
  const detail = `must have at most ${MAX_PATHS} items`;
  return length > MAX_PATHS ? [field.tooMany('status.platformDefaults', length, detail)] : [];
}

/**
 * A create's platform defaults are those that it leaves unset, those for which it sends today's value, and those that
 * its body lists, as an export does.
 */
export async function defaultsOnCreate(
  { kind, defaulter, context }: DefaultedWrite,
  sent: JsonObject | undefined,
  listed: readonly string[],
): Promise<Defaulted> {
  const today = await defaulter.read(kind, context.signal);
  const restored = listed.filter((path) => isSet(valueAt(sent, path)));
  const open = today.paths.filter((path) => !restored.includes(path));
  const { spec, paths: filled } = defaulter.evaluate(kind, () => today.fill(sent, open));
  const paths = sortedSet([...restored, ...filled, ...today.matchingPaths(sent, open)]);

  for (const path of open) {
    if (paths.includes(path) || !isSchemaDefault(kind.schema, sent, path)) continue;
    if (!isSet(today.valueFor(withoutValues(sent, paths), path))) continue;
    context.warn(`spec.${path} is set to the schema's default, but the platform has another; leave it out to get that`);
  }
  return { spec, paths, offered: today.paths };
}

/** An update fills nothing. A field that it changes to today's value becomes a platform default. */
export async function defaultsOnUpdate(
  { kind, defaulter, context }: DefaultedWrite,
  { spec, paths }: Filled,
  before: Filled,
): Promise<Defaulted> {
  const changedAmong = (candidates: readonly string[]): string[] =>
    candidates.filter((path) => !paths.includes(path) && !jsonEqual(valueAt(spec, path), valueAt(before.spec, path)));
  const known = changedAmong(sortedSet([...kind.defaultRules.map(({ name }) => name), ...before.paths]));
  const needsSecret = defaulter.fillsAnyField ? !jsonEqual(spec ?? {}, before.spec) : known.length > 0;
  if (!needsSecret) return { spec, paths, offered: [] };

  const today = await defaulter.tryRead(kind, context.signal);
  if (!today) {
    const what = known.map((path) => `spec.${path}`).join(', ') || 'the spec';
    context.warn(`the platform defaults cannot be read, so the change of ${what} counts as your own choice`);
    return { spec, paths, offered: [] };
  }
  const chosen = withoutValues(spec, paths);
  const changed = changedAmong(today.paths);
  for (const path of changed) {
    const removesOwn = isSet(valueAt(before.spec, path)) && !isSet(valueAt(spec, path)) && !before.paths.includes(path);
    if (!removesOwn || !isSet(today.valueFor(chosen, path))) continue;
    context.warn(
      `spec.${path} is removed, so the chart's default applies, and not the platform's; to get that, refresh this path`,
    );
  }
  return { spec, paths: sortedSet([...paths, ...today.matchingPaths(chosen, changed)]), offered: today.paths };
}

export function sortedSet(paths: readonly string[]): string[] {
  return [...new Set(paths)].sort();
}
