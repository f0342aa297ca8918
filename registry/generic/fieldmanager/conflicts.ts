import { jsonBytes, shorten } from '../../../apis/meta/shorten.js';
import { StatusError } from '../../../apis/meta/status.js';
import { childOf, sizeOf, type FieldSet } from './field-set.js';
import { byManager, type ManagerEntry } from './managed-fields.js';
import { describeElement, sortElements } from './path-element.js';

/** Conflicts beyond either limit are only counted. */
const MAX_NAMED = 200;
const MAX_NAMED_BYTES = 64 * 1024;
/** Keys are users' text, and every path below one repeats it. */
const MAX_ELEMENT_BYTES = 1024;
const MAX_PATH_BYTES = 4096;

interface Conflict {
  who: string;
  path: string;
}

/** The 409 of an apply, from entries that hold only the conflicting fields. Clients parse this wording. */
export function conflictError(owners: readonly ManagerEntry[]): StatusError {
  const count = owners.reduce((sum, { fields }) => sum + sizeOf(fields), 0);
  const named = firstConflicts(owners);
  const causes = named.map(({ who, path }) => ({
    reason: 'FieldManagerConflict',
    message: `conflict with ${who}`,
    field: path,
  }));
  const lines = named.map(({ who, path }, index) =>
    who === named[index - 1]?.who ? `- ${path}` : `conflicts with ${who}:\n- ${path}`,
  );
  if (count > named.length) lines.push(`and ${count - named.length} more`);
  const [first] = causes;
  const message =
    first && count === 1
      ? `Apply failed with 1 conflict: ${first.message}: ${first.field}`
      : `Apply failed with ${count} conflicts: ${lines.join('\n')}`;
  return new StatusError(409, 'Conflict', message, { details: { causes } });
}

function firstConflicts(owners: readonly ManagerEntry[]): Conflict[] {
  const conflicts: Conflict[] = [];
  let bytes = 0;
  for (const owner of owners.toSorted(byManager)) {
    const who = shorten(describeManager(owner), MAX_ELEMENT_BYTES);
    for (const path of pathsOf(owner.fields, '')) {
      bytes += jsonBytes(who) + jsonBytes(path);
      if (conflicts.length === MAX_NAMED || bytes > MAX_NAMED_BYTES) return conflicts;
      conflicts.push({ who, path });
    }
  }
  return conflicts;
}

function describeManager({ manager, subresource, operation, apiVersion }: ManagerEntry): string {
  const through = subresource ? ` with subresource ${JSON.stringify(subresource)}` : '';
  return `${JSON.stringify(manager)}${through}${operation === 'Update' ? ` using ${apiVersion}` : ''}`;
}

/** In Kubernetes' order: at each level, the paths that end there come before the longer ones. */
function* pathsOf(set: FieldSet, prefix: string): Generator<string> {
  const elements = sortElements(set.children.keys());
  const pathTo = (element: string): string =>
    shorten(prefix + shorten(describeElement(element), MAX_ELEMENT_BYTES), MAX_PATH_BYTES);
  for (const element of elements) if (childOf(set, element).member) yield pathTo(element);
  for (const element of elements) {
    const child = childOf(set, element);
    if (child.children.size > 0) yield* pathsOf(child, pathTo(element));
  }
}
