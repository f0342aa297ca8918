import { isObject, type Json } from '../../../apis/meta/json.js';
import { applyDefaults } from '../../../openapi/defaulting/defaults.js';
import type { Definition } from '../../apps/definitions/definition.js';
import { namesAt } from '../../apps/definitions/references.js';
import type { Application } from '../../apps/mapping.js';
import { append, cycleOf } from '../graph.js';

export interface DefinedApplication {
  definition: Definition;
  application: Application;
}

/** The kinds to list in order to tell whether an application of `target` is in use. Empty if no kind refers to it. */
export function kindsToRead(target: Definition, definitions: readonly Definition[]): Definition[] {
  const users = (used: Definition): Definition[] => definitions.filter((user) => mayUse(user, used));
  if (users(target).length === 0) return [];
  const cycle = cycleOf(target, (user) => definitions.filter((used) => mayUse(user, used)), users);
  return [...new Set([...cycle].flatMap(users))];
}

/**
 * The applications that block the delete of `target`. Applications that refer to each other in a cycle block each other
 * only while something outside the cycle uses one of them. Otherwise none of them could ever be deleted.
 */
export function usersOf(target: DefinedApplication, others: readonly DefinedApplication[]): DefinedApplication[] {
  const all = [target, ...others];
  const byName = new Map<string | undefined, DefinedApplication[]>();
  for (const one of all) append(byName, one.application.metadata.name, one);

  const uses = new Map<DefinedApplication, DefinedApplication[]>();
  const usedBy = new Map<DefinedApplication, DefinedApplication[]>();
  for (const user of all) {
    for (const { kind, name } of referencedNames(user)) {
      for (const used of byName.get(name) ?? []) {
        if (used === user || (kind && kind !== used.definition.kind)) continue;
        append(uses, user, used);
        append(usedBy, used, user);
      }
    }
  }

  const users = (used: DefinedApplication): DefinedApplication[] => usedBy.get(used) ?? [];
  const cycle = cycleOf(target, (user) => uses.get(user) ?? [], users);
  const neededOutside = [...cycle].flatMap(users).some((user) => !cycle.has(user));
  return neededOutside ? [...new Set(users(target))] : [];
}

function mayUse({ references }: Definition, used: Definition): boolean {
  return references instanceof Error || references.some(({ kind }) => kind === used.kind);
}

/** If the definition's references cannot be parsed, any string in the spec counts as a name, of any kind. */
function referencedNames({ definition, application }: DefinedApplication): { kind?: string; name: string }[] {
  const { references, schema } = definition;
  const spec = applyDefaults(schema, application.spec);
  if (references instanceof Error) return stringsIn(spec).map((name) => ({ name }));
  return references.flatMap((reference) => namesAt(reference, spec).map((name) => ({ kind: reference.kind, name })));
}

function stringsIn(value: Json | undefined): string[] {
  if (typeof value === 'string') return [value];
  if (Array.isArray(value)) return value.flatMap(stringsIn);
  return isObject(value) ? Object.values(value).flatMap(stringsIn) : [];
}
