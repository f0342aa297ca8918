import { parseLabelSelector } from '../apis/meta/label-selector.js';
import { isDns1123Label, isPathSegment } from '../apis/meta/names.js';
import type { LabelRequirement } from '../apis/meta/options.js';
import { messageOf } from '../apis/meta/status.js';
import type { Selection } from '../diagnostics/selection.js';

export interface SelectorOptions {
  namespace?: string;
  allNamespaces?: boolean;
  selector?: string[];
  path?: string[];
}

const quote = JSON.stringify;

/** Reads the selectors that drift and refresh share. `defaultNamespace` is empty for all. */
export function parseSelection(args: string[], options: SelectorOptions, defaultNamespace: string): Selection {
  const { allNamespaces, selector = [], path: paths = [] } = options;
  if (allNamespaces && options.namespace) throw new Error('give either --namespace or --all-namespaces, not both');
  const namespace = allNamespaces ? '' : options.namespace || defaultNamespace;
  if (namespace && !isDns1123Label(namespace)) throw new Error(`${quote(namespace)} is no name of a namespace`);

  const targets = args.some((arg) => arg.includes('/')) ? args.map(parseKindAndName) : parseKindsThenNames(args);
  for (const { name } of targets) {
    if (name === undefined) continue;
    if (!isPathSegment(name)) throw new Error(`${quote(name)} is no name of an application`);
    if (selector.length) throw new Error(`give either a name, such as ${quote(name)}, or --selector, not both`);
  }
  const badPath = paths.find((path) => path.split('.').includes(''));
  if (badPath !== undefined) {
    throw new Error(`--path ${quote(badPath)} is no dotted path within the spec, such as talos.imageFactoryURL`);
  }
  return { namespace, labels: selector.flatMap(parseLabels), targets, paths };
}

function parseKindAndName(arg: string): Selection['targets'][number] {
  const [, kind, name] = /^([^/,]+)\/([^/]+)$/.exec(arg) ?? [];
  if (!kind) throw new Error(`${quote(arg)} is not KIND/NAME: if one argument has that form, all must`);
  return { kind, name };
}

function parseKindsThenNames([kinds, ...names]: string[]): Selection['targets'] {
  return (kinds?.split(',') ?? []).flatMap((kind) => (names.length ? names.map((name) => ({ kind, name })) : { kind }));
}

function parseLabels(text: string): LabelRequirement[] {
  try {
    return parseLabelSelector(text);
  } catch (cause) {
    throw new Error(`--selector ${quote(text)}: ${messageOf(cause)}`, { cause });
  }
}
