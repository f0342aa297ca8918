/** Decides, for a create and for an update, which values of the spec are the platform's. */
import type { FieldError } from '../../../apis/meta/field-errors.js';
import { isObject, jsonEqual } from '../../../apis/meta/json.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import type { RequestContext } from '../../generic/resource.js';
import type { Edit, Write } from '../../generic/store/strategy.js';
import type { PlatformDefaulter } from './defaulter.js';
import { invalidPaths, isSchemaDefault, isSet, sortedSet, valueAt, withoutValues } from './fields.js';
import type { DefaultedKind, Filled } from './kind-defaults.js';
import { listedPaths, MAX_PATHS } from './record.js';

export interface Defaulted extends Filled {
  /** The paths for which the platform has a value, as far as this write has had to find out. */
  offered: readonly string[];
}

export class DefaultedWrites {
  readonly #kind: DefaultedKind;
  readonly #defaulter: PlatformDefaulter;

  constructor(kind: DefaultedKind, defaulter: PlatformDefaulter) {
    this.#kind = kind;
    this.#defaulter = defaulter;
  }

  /** The spec to store, and which of its paths hold platform defaults. */
  async decide({ context, object, previous }: Write, edit: Edit): Promise<Defaulted> {
    const sent = filledOf(object);
    if (!previous) return this.#create(context, sent, restoredPaths(edit));
    // A refresh or a restore says itself which values are the platform's.
    return edit.defaulted ? { ...sent, offered: [] } : this.#update(context, sent, filledOf(previous));
  }

  /** Throws a 500 if a value that a create got from the Secret has an error. An export's is the caller's to correct. */
  checkFilled({ object, previous }: Write, edit: Edit, errors: readonly FieldError[]): void {
    if (previous || errors.length === 0) return;
    const restored = restoredPaths(edit);
    const filled = filledOf(object).paths.filter((path) => !restored.includes(path));
    this.#defaulter.refuseInvalid(invalidPaths(filled, errors));
  }

  /** A create's platform defaults are those that it leaves unset, sends at today's value, or restores. */
  async #create(context: RequestContext, { spec: sent }: Filled, listed: readonly string[]): Promise<Defaulted> {
    const today = await this.#defaulter.read(this.#kind, context.signal);
    // A mutating webhook may have removed one.
    const restored = listed.filter((path) => isSet(valueAt(sent, path)));
    const open = today.paths.filter((path) => !restored.includes(path));
    const { spec, paths: filled } = this.#defaulter.evaluate(this.#kind, () => today.fill(sent, open));
    const paths = sortedSet([...restored, ...filled, ...today.matchingPaths(sent, open)]);

    const chosen = withoutValues(sent, paths);
    for (const path of open) {
      if (paths.includes(path) || !isSchemaDefault(this.#kind.schema, sent, path)) continue;
      if (!isSet(today.valueFor(chosen, path))) continue;
      context.warn(
        `spec.${path} is set to the schema's default, but the platform has another; leave it out to get that`,
      );
    }
    return { spec, paths, offered: today.paths };
  }

  /** An update fills nothing. A field that it changes to today's value becomes a platform default. */
  async #update(context: RequestContext, { spec, paths }: Filled, before: Filled): Promise<Defaulted> {
    const changedAmong = (candidates: readonly string[]): string[] =>
      candidates.filter((path) => !paths.includes(path) && !jsonEqual(valueAt(spec, path), valueAt(before.spec, path)));
    const known = changedAmong(sortedSet([...this.#kind.defaultRules.map(({ name }) => name), ...before.paths]));
    const needsSecret = this.#defaulter.fillsAnyField ? !jsonEqual(spec ?? {}, before.spec ?? {}) : known.length > 0;
    if (!needsSecret) return { spec, paths, offered: [] };

    const today = await this.#defaulter.tryRead(this.#kind, context.signal);
    if (!today) {
      const what = known.map((path) => `spec.${path}`).join(', ') || 'the spec';
      context.warn(`the platform defaults cannot be read, so the change of ${what} counts as your own choice`);
      return { spec, paths, offered: [] };
    }
    const chosen = withoutValues(spec, paths);
    const changed = changedAmong(today.paths);
    for (const path of changed) {
      const wasOwn = isSet(valueAt(before.spec, path)) && !before.paths.includes(path);
      if (!wasOwn || isSet(valueAt(spec, path)) || !isSet(today.valueFor(chosen, path))) continue;
      context.warn(
        `spec.${path} is removed, so the chart's default applies, and not the platform's; to get that, refresh this path`,
      );
    }
    return { spec, paths: sortedSet([...paths, ...today.matchingPaths(chosen, changed)]), offered: today.paths };
  }
}

function filledOf({ spec, status }: KubeObject): Filled {
  return { spec: isObject(spec) ? spec : undefined, paths: listedPaths(status) };
}

/** The paths that a create's body lists, as an export does, and has a value for. None lies within another. */
function restoredPaths({ status, proposed }: Edit): string[] {
  const paths = listedPaths(status)
    .slice(0, MAX_PATHS)
    .filter((path) => isSet(valueAt(proposed['spec'], path)));
  return paths.filter((path) => !paths.some((other) => path.startsWith(`${other}.`)));
}
