import type { HelmRelease } from '../../../apis/helm/types.js';
import { field } from '../../../apis/meta/field-errors.js';
import { jsonEqual, objectAt } from '../../../apis/meta/json.js';
import { conflict, invalid } from '../../../apis/meta/status.js';
import type { ResourceInfo } from '../../../apis/meta/types.js';
import type { RequestContext } from '../../generic/resource.js';
import type { Edit, ObjectVersion, Subresource } from '../../generic/store/strategy.js';
import { refuseIfBroken, type Definition } from '../definitions/definition.js';
import type { PlatformDefaulter } from '../platform-defaults/defaulter.js';
import { invalidPaths, isSet, objectPath, withoutValues, withValues } from '../platform-defaults/fields.js';
import type { KindDefaults } from '../platform-defaults/kind-defaults.js';
import { lastRefreshGeneration } from '../platform-defaults/record.js';
import { fieldStates, namedByManifest, type FieldState } from '../platform-defaults/state.js';
import { DEFAULTS_INFO } from './defaults-info.js';

type RefreshBody = { paths?: string[]; fields?: Partial<FieldState>[] };

/** `defaults`: a GET compares an application with today's platform defaults, and a POST takes them. */
export function defaultsSubresource(
  definition: Definition,
  info: ResourceInfo,
  defaulter: PlatformDefaulter,
): Subresource<HelmRelease> {
  function statesOf(today: KindDefaults, version: ObjectVersion<HelmRelease>): FieldState[] {
    const fields = defaulter.evaluate(definition, () => fieldStates(definition, today, version));
    // No create would store a value that the schema refuses, so no caller is shown one.
    defaulter.refuseInvalid(today.refusedPaths(fields.filter(({ current }) => isSet(current)).map(({ path }) => path)));
    return fields;
  }

  /** The fields that a refresh takes: those that it names, or else the changed ones. */
  function select(
    context: RequestContext,
    today: KindDefaults,
    version: ObjectVersion<HelmRelease>,
    paths: string[] | undefined,
  ): FieldState[] {
    const fields = statesOf(today, version);
    if (!paths) {
      const changed = fields.filter(({ state }) => state === 'changed');
      // A default may be gone by accident, as through a misspelt key. Removing it would put a pool on the public images.
      for (const { path } of changed.filter(({ current }) => !isSet(current))) {
        context.warn(`spec.${path} stays, although the platform has no default for it; to remove it, name it in paths`);
      }
      return changed.filter(({ current }) => isSet(current));
    }
    const supported = fields.map(({ path }) => path);
    const unknown = paths.findIndex((path) => !supported.includes(path));
    if (unknown >= 0) {
      const why = `the platform has no default for it; it has one for: ${supported.join(', ') || 'no field'}`;
      throw invalid(info, version.served.metadata.name ?? '', [
        field.invalid(`paths[${unknown}]`, paths[unknown], why),
      ]);
    }
    const isNamed = namedByManifest(definition, version.served);
    const wanted = fields.filter(({ path, state }) => paths.includes(path) && state !== 'current');
    for (const { path } of wanted.filter(({ path }) => isNamed(path))) {
      context.warn(`spec.${path} stays, since a manifest names it and would set it back; remove it there first`);
    }
    return wanted.filter(({ path }) => !isNamed(path));
  }

  /** The Secret has no part in the application's version, so what the caller was shown is a precondition of its own. */
  function checkShown(taken: FieldState[], shown: Partial<FieldState>[], { served }: ObjectVersion<HelmRelease>): void {
    const moved = taken.find(
      ({ path, current }) => !shown.some((one) => one.path === path && jsonEqual(one.current ?? null, current)),
    );
    if (!moved) return;
    const why = `the platform default for ${moved.path} is not the one in the body's fields; read them again`;
    throw conflict(info, served.metadata.name ?? '', why);
  }

  async function refresh(
    context: RequestContext,
    taken: FieldState[],
    version: ObjectVersion<HelmRelease>,
  ): Promise<Edit> {
    const paths = taken.map(({ path }) => path);
    const values = new Map(taken.filter(({ current }) => isSet(current)).map(({ path, current }) => [path, current]));
    const spec = withValues(withoutValues(objectAt(version.stored, 'spec'), paths), values);
    // Judged as in a create, so that a bad value is a 500, while an immutable field is the update's 422.
    if (paths.length) defaulter.refuseInvalid(invalidPaths(paths, await definition.validateSpec(spec)));
    return {
      proposed: { ...version.served, spec },
      named: { spec: withValues({}, values) },
      defaulted: paths.map(objectPath),
    };
  }

  return {
    info: DEFAULTS_INFO,
    async open({ signal }) {
      refuseIfBroken(definition, `the platform defaults of ${definition.kind} are not known`);
      const today = await defaulter.read(definition, signal);
      return {
        show: (version) => ({
          fields: statesOf(today, version),
          lastRefreshGeneration: lastRefreshGeneration(version.backing),
        }),
        edit(context, body, version) {
          const { paths, fields: shown } = body as RefreshBody;
          const taken = select(context, today, version, paths);
          if (shown) checkShown(taken, shown, version);
          return refresh(context, taken, version);
        },
      };
    },
  };
}
