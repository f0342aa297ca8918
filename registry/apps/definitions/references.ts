import { parseAnnotationList } from '../../../apis/cozystack/annotation-list.js';
import { getPath, type Json } from '../../../apis/meta/json.js';
import { fail, parseKeys } from '../../../apis/meta/mistakes.js';

/** A place in a spec that holds names of other applications in the same namespace. */
export interface Reference {
  kind: string;
  steps: { key: string; each: boolean }[];
}

const STEP = /^([^[\]]+)(\[\])?$/;

export function parseReferences(annotation: string | undefined): Reference[] {
  return parseAnnotationList(annotation, ['path', 'kind'], (entry) => {
    const { kind, path } = parseKeys({
      kind: () => (typeof entry.kind === 'string' && entry.kind) || fail('kind must name a kind of application'),
      path: () => referenceSteps(entry.path) ?? fail('path must be dotted, with [] after a list, such as disks[].name'),
    });
    return { kind, steps: path };
  });
}

/** `undefined` if the path is malformed. */
export function referenceSteps(path: Json | undefined): Reference['steps'] | undefined {
  const steps = (typeof path === 'string' ? path : '').split('.').map((step) => {
    const [, key = '', each] = STEP.exec(step) ?? [];
    return { key, each: Boolean(each) };
  });
  return steps.every(({ key }) => key) ? steps : undefined;
}

export function namesAt({ steps }: Reference, spec: Json | undefined): string[] {
  let values = [spec];
  for (const { key, each } of steps) {
    values = values.map((value) => getPath(value, [key]));
    if (each) values = values.flatMap((value) => (Array.isArray(value) ? value : []));
  }
  return values.filter((value) => typeof value === 'string');
}
