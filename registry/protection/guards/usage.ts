import { isObject, type Json, type JsonObject } from '../../../apis/meta/json.js';
import { applyDefaults } from '../../../openapi/defaulting/defaults.js';
import type { Definition } from '../../apps/definitions/definition.js';
import { namesAt } from '../../apps/definitions/references.js';
import type { Application } from '../../apps/mapping.js';
import { append, cycleOf } from '../graph.js';

const MAX_NAME_LENGTH = 253;

/** What decides whether an application uses another. Its spec is not kept, since all of a namespace's may be large. */
export interface Referrer {
  definition: Definition;
  name?: string;
  terminating: boolean;
  references: { kind?: string; name: string }[];
}

export function referrerOf(definition: Definition, { metadata, spec }: Application): Referrer {
  const { name, deletionTimestamp } = metadata;
  return { definition, name, terminating: Boolean(deletionTimestamp), references: referencesIn(definition, spec) };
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
export function usersOf(target: Referrer, others: readonly Referrer[]): Referrer[] {
  const all = [target, ...others];
  const byName = new Map<string | undefined, Referrer[]>();
  for (const one of all) append(byName, one.name, one);

  const uses = new Map<Referrer, Referrer[]>();
  const usedBy = new Map<Referrer, Referrer[]>();
  for (const user of all) {
    for (const { kind, name } of user.references) {
      for (const used of byName.get(name) ?? []) {
        if (used === user || (kind && kind !== used.definition.kind)) continue;
        append(uses, user, used);
        append(usedBy, used, user);
      }
    }
  }

  const users = (used: Referrer): Referrer[] => usedBy.get(used) ?? [];
  const cycle = cycleOf(target, (user) => uses.get(user) ?? [], users);
  const neededOutside = [...cycle].flatMap(users).some((user) => !cycle.has(user));
  return neededOutside ? [...new Set(users(target))] : [];
}

function mayUse({ references }: Definition, used: Definition): boolean {
  return references instanceof Error || references.some(({ kind }) => kind === used.kind);
}

/** If the definition's references cannot be parsed, any string in the spec counts as a name, of any kind. */
function referencesIn({ references, schema }: Definition, stored: JsonObject | undefined): Referrer['references'] {
  const spec = applyDefaults(schema, stored);
  const to = (kind: string | undefined, names: string[]): Referrer['references'] =>
    [...new Set(names)].filter(({ length }) => length <= MAX_NAME_LENGTH).map((name) => ({ kind, name }));
  if (references instanceof Error) return to(undefined, stringsIn(spec));
  return references.flatMap((reference) => to(reference.kind, namesAt(reference, spec)));
}

function stringsIn(value: Json | undefined): string[] {
  if (typeof value === 'string') return [value];
  if (Array.isArray(value)) return value.flatMap(stringsIn);
  return isObject(value) ? Object.values(value).flatMap(stringsIn) : [];
}
