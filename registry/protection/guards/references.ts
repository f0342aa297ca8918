import { applicationKindOf, APPS_GROUP, GROUP_LABEL, KIND_LABEL } from '../../../apis/apps/release.js';
import { TooHeavy } from '../../../apis/flowcontrol/too-heavy.js';
import type { HelmRelease } from '../../../apis/helm/types.js';
import { readFailure } from '../../../client/errors.js';
import { listBatches } from '../../../client/pager.js';
import type { HostResource } from '../../../client/resource.js';
import type { DefinitionCatalog } from '../../apps/definitions/catalog.js';
import { REFERENCES, type Definition } from '../../apps/definitions/definition.js';
import { toApplication } from '../../apps/mapping.js';
import { decodeLight } from '../../generic/heavy.js';
import type { DeleteGuard, Deletion } from '../../generic/store/deletion.js';
import { formatNames } from '../format-names.js';
import { kindsToRead, referrerOf, usersOf, type Referrer } from './usage.js';

/** The applications of a namespace are searched in one step, so more of them than this are heavy together. */
const MAX_LIGHT_BYTES = 2 ** 20;

/** Past this, only references to the deleted application are kept, and each of them blocks the delete. */
const MAX_REFERENCES = 100_000;

/** Refuses to delete an application while the spec of another one in its namespace refers to it. */
export function referencesGuard(catalog: DefinitionCatalog, releases: HostResource<HelmRelease>): DeleteGuard {
  async function readOthers(
    { context, object, backing }: Deletion,
    kinds: Definition[],
  ): Promise<{ others: Referrer[]; complete: boolean }> {
    const byKind = new Map<string | undefined, Definition>(kinds.map((definition) => [definition.kind, definition]));
    const labelSelector = `${GROUP_LABEL}=${APPS_GROUP},${KIND_LABEL} in (${[...byKind.keys()].join()})`;
    const { namespace, name } = backing.metadata;
    const others: Referrer[] = [];
    let [bytes, references] = [0, 0];
    try {
      for await (const batch of listBatches(releases, { namespace, labelSelector }, context.signal)) {
        for (const release of batch) {
          const definition = byKind.get(applicationKindOf({ metadata: release.metadata }));
          if (!definition || release.metadata.name === name) continue;
          bytes += release.json.length;
          if (context.lightOnly && bytes > MAX_LIGHT_BYTES) throw new TooHeavy();
          const other = referrerOf(definition, toApplication(definition, decodeLight(context, release)));
          references += other.references.length;
          const toTarget = other.references.filter((one) => one.name === object.metadata.name);
          others.push(references <= MAX_REFERENCES ? other : { ...other, references: toTarget });
        }
      }
    } catch (error) {
      throw readFailure('the applications that may use this one', error);
    }
    return { others, complete: references <= MAX_REFERENCES };
  }

  return {
    async reasonToKeep(deletion) {
      const { context, info, object } = deletion;
      if (info.group !== APPS_GROUP) return undefined;
      // A definition may have gained a reference while the catalog's watch was down.
      if (!catalog.current) await catalog.whenCurrent(context.signal);
      const definition = catalog.byKind(info.kind);
      const kinds = definition ? kindsToRead(definition, catalog.definitions) : [];
      if (!definition || kinds.length === 0) return undefined;

      const { others, complete } = await readOthers(deletion, kinds);
      const target = referrerOf(definition, object);
      // Without all references it is unknown whether a cycle is needed from outside, so the target counts as in none.
      const users = usersOf(complete ? target : { ...target, references: [] }, others);
      if (users.length === 0) return undefined;
      const names = formatNames(users.map(describeUser).sort());
      return `it is in use by ${names}: delete what uses it first, or remove the reference`;
    },
  };
}

function describeUser({ definition, name, terminating }: Referrer): string {
  const notes = [
    terminating && 'terminating',
    definition.references instanceof Error &&
      `presumably: its spec has this name, and ${REFERENCES} of the ApplicationDefinition "${definition.source.metadata.name}" cannot be read`,
  ].filter(Boolean);
  return `${definition.kind} "${name}"${notes.length ? ` (${notes.join('; ')})` : ''}`;
}
