import { encodeYaml } from '../../apis/codec/yaml-codec.js';
import type { Json, JsonObject } from '../../apis/meta/json.js';
import { differences } from '../../apis/patch/diff.js';

/** A line of YAML after `-`, `+`, or a space if both specs have it. */
export type DiffLine = `${'-' | '+' | ' '} ${string}`;

/** Each field that differs, under its dotted path. YAML escapes what a terminal would act on. */
export function specDiff(from: JsonObject, to: JsonObject): DiffLine[] {
  return [...differences(from, to)].flatMap(({ path, before, after }) => {
    const linesOf = (value: Json | undefined): string[] =>
      value === undefined
        ? []
        : encodeYaml({ [path.join('.')]: value })
            .split('\n')
            .slice(0, -1);
    const [old, next] = [linesOf(before), linesOf(after)];
    // A list or a long text is one value, so only what lies between its unchanged start and end is marked.
    const start = sharedStart(old, next);
    const end = sharedStart(old.slice(start).reverse(), next.slice(start).reverse());
    return [
      ...old.slice(0, start).map((line) => `  ${line}` as const),
      ...old.slice(start, old.length - end).map((line) => `- ${line}` as const),
      ...next.slice(start, next.length - end).map((line) => `+ ${line}` as const),
      ...old.slice(old.length - end).map((line) => `  ${line}` as const),
    ];
  });
}

function sharedStart(a: string[], b: string[]): number {
  const first = a.findIndex((line, i) => line !== b[i]);
  return first < 0 ? a.length : first;
}
