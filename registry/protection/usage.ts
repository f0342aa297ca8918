import { isObject, type Json } from '../../apis/meta/json.js';
import { applyDefaults } from '../../openapi/defaults.js';
import type { Definition } from '../apps/definitions/definition.js';
import { namesAt } from '../apps/definitions/references.js';
import type { Application } from '../apps/mapping.js';
import { append, cycleOf } from './graph.js';

export interface DefinedApplication {
  definition: Definition;
  application: Application;
}

/** The kinds whose applications decide whether one of this kind is in use. None if nothing refers to the kind. */
export function kindsToRead(target: Definition, definitions: readonly Definition[]): Definition[] {
  const users = (used: Definition): Definition[] => definitions.filter((user) => mayUse(user, used));
  if (users(target).length === 0) return [];
  const cycle = cycleOf(target, (user) => definitions.filter((used) => mayUse(user, used)), users);
  return [...new Set([...cycle].flatMap(users))];
}

/**
 * The applications that keep `target` from being deleted. Members of a cycle keep each other only while something
 * outside the cycle uses one of them, so there is always an order in which all can go.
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

/** Where the references cannot be read, any text in the spec may be a name, of any kind. */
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
