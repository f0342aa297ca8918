import { StatusError } from '../../../apis/meta/status.js';
import { childOf, type FieldSet } from './field-set.js';
import { byManager, type ManagerEntry } from './managed-fields.js';
import { describeElement, sortElements } from './path-element.js';

/** The 409 of an apply, from entries that hold only the conflicting fields. Clients parse this wording. */
export function conflictError(conflicts: readonly ManagerEntry[]): StatusError {
  const groups = conflicts
    .toSorted(byManager)
    .map((owner) => ({ who: describeManager(owner), paths: pathsOf(owner.fields) }));
  const causes = groups.flatMap(({ who, paths }) =>
    paths.map((field) => ({ reason: 'FieldManagerConflict', message: `conflict with ${who}`, field })),
  );
  const [first] = causes;
  const lines = groups.flatMap(({ who, paths }) => [`conflicts with ${who}:`, ...paths.map((path) => `- ${path}`)]);
  const message =
    first && causes.length === 1
      ? `Apply failed with 1 conflict: ${first.message}: ${first.field}`
      : `Apply failed with ${causes.length} conflicts: ${lines.join('\n')}`;
  return new StatusError(409, 'Conflict', message, { details: { causes } });
}

function describeManager({ manager, subresource, operation, apiVersion }: ManagerEntry): string {
  const through = subresource ? ` with subresource ${JSON.stringify(subresource)}` : '';
  return `${JSON.stringify(manager)}${through}${operation === 'Update' ? ` using ${apiVersion}` : ''}`;
}

/** In Kubernetes' order: at each level, the paths that end there come before the longer ones. */
function pathsOf(set: FieldSet, prefix = ''): string[] {
  const children = sortElements(set.children.keys()).map((element) => ({
    path: prefix + describeElement(element),
    child: childOf(set, element),
  }));
  return [
    ...children.filter(({ child }) => child.member).map(({ path }) => path),
    ...children.flatMap(({ child, path }) => pathsOf(child, path)),
  ];
}
