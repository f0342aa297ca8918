import { parseAnnotationList } from '../../../apis/cozystack/annotation-list.js';
import { getPath, type Json } from '../../../apis/meta/json.js';

/** A place in a spec that holds names of other applications in the same namespace. */
export interface Reference {
  kind: string;
  steps: { key: string; each: boolean }[];
}

const STEP = /^([^[\]]+)(\[\])?$/;

export function parseReferences(annotation: string | undefined): Reference[] {
  return parseAnnotationList(annotation, ['path', 'kind'], ({ path, kind }) => {
    if (typeof kind !== 'string' || !kind) throw new Error('kind must name a kind of application');
    const steps = (typeof path === 'string' ? path : '').split('.').map((step) => {
      const [, key, each] = STEP.exec(step) ?? [];
      if (!key) throw new Error('path must be dotted, with [] after a list, such as disks[].name');
      return { key, each: Boolean(each) };
    });
    return { kind, steps };
  });
}

export function namesAt({ steps }: Reference, spec: Json | undefined): string[] {
  let values = [spec];
  for (const { key, each } of steps) {
    values = values.map((value) => getPath(value, [key]));
    if (each) values = values.flatMap((value) => (Array.isArray(value) ? value : []));
  }
  return values.filter((value) => typeof value === 'string');
}
