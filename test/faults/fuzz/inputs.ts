import fc from 'fast-check';
import { encodeYaml } from '../../../apis/codec/yaml-codec.js';
import { stringify } from '../../../apis/meta/json.js';
import { FAILING, NOT_COMPILING, TRUE } from '../../apis/cel/expressions.js';
import { awkwardText, BODY_LIMIT, jsonObject, jsonValue, soup } from '../../apis/samples.js';
import type { ParserName } from './parsers.js';

export interface Grammar {
  /** Texts that are right, or nearly so. */
  samples: fc.Arbitrary<string>;
  pieces: string[];
  /** The most that can reach the parser. */
  maxLength: number;
  /** Pairs that nest, or texts that repeat, in a place where they are right: before, open, middle, close, after. */
  frames?: string[][];
}

const HEADER_LIMIT = 2 ** 20;
const words = (text: string) => text.split(' ');
const asJson = (values: fc.Arbitrary<unknown>) => values.map((value) => stringify(value));
const objectsOf = (keys: string[], leaf: fc.Arbitrary<unknown>, depth = 3): fc.Arbitrary<unknown> => {
  const member = depth ? fc.oneof(leaf, objectsOf(keys, leaf, depth - 1)) : leaf;
  return fc.array(fc.tuple(fc.constantFrom(...keys), member), { maxLength: 3 }).map(Object.fromEntries);
};

const JSON_PIECES = [...'{}[],:" \\-.e01', ...words('"a" "a": null true \\u d800 1e999 "__proto__":')];
/** `#` counts up as a text repeats, which makes keys differ. */
const JSON_FRAMES = [
  ['', '{"a":', '1', '}', ''],
  ['{', '"k#":{},', '"a":1', '', '}'],
  ['{', '"a":1,', '"a":1', '', '}'],
];
const json = (samples: fc.Arbitrary<unknown>, frames: string[][] = []): Grammar => ({
  samples: asJson(samples),
  pieces: JSON_PIECES,
  maxLength: BODY_LIMIT,
  frames: [...JSON_FRAMES, ...frames],
});

const pointer = soup(words('/a /l /0 /- /-1 /9 / /__proto__ ~ ~1'), 3);
const op = fc.constantFrom(...words('add remove replace move copy test'));
const patchOf = (operation: string) => ['[', `${operation},`, operation, '', ']'];
const mergedList = fc.array(fc.oneof(objectsOf(['uid', '$patch'], jsonValue, 0), jsonValue), { maxLength: 3 });

export const GRAMMARS: Record<ParserName, Grammar> = {
  'label selector': {
    samples: fc.constantFrom('a=1,!b', 'example.com/a in (1, b),c notin (d)', 'a>0,a!=2'),
    pieces: [...'a1,=!()<> /.-', 'a in (', 'a notin (', 'a,'],
    maxLength: HEADER_LIMIT,
    frames: [['a in (', 'v#,', 'b', '', ')']],
  },
  'field selector': {
    samples: fc.constantFrom('metadata.name=a', 'a!=b\\,c,d==\\\\'),
    pieces: [...'a\\,=! ', 'a=', 'a=b,'],
    maxLength: HEADER_LIMIT,
  },
  quantity: {
    samples: fc.constantFrom('500m', '1.5Gi', '-1e3', '.1E-9'),
    pieces: [...'019.-+eEmkK', 'Gi', '99999'],
    maxLength: BODY_LIMIT,
    frames: [
      ['0.', '0', '1', '1', 'Ki'],
      ['1e-', '9', '', '', ''],
    ],
  },
  duration: {
    samples: fc.constantFrom('300ms', '-1.5h', '2h45m0.1s'),
    pieces: [...'019.-hmsn\u00b5 \n', '0s', '1ns', '99999999999'],
    maxLength: BODY_LIMIT,
  },
  'continue token': {
    ...json(fc.tuple(fc.constant('cozy/v1'), fc.oneof(fc.nat(), jsonValue), awkwardText, awkwardText, awkwardText)),
    maxLength: HEADER_LIMIT,
  },
  Accept: {
    samples: fc.constantFrom('application/json;as=Table;v=v1;g=meta.k8s.io,*/*;q=0.8', 'application/*; a="b\\",c"'),
    pieces: [...',;="\\ */', ...words('application/json q= q=0.5, as=Table a,')],
    maxLength: HEADER_LIMIT,
  },
  JSON: json(jsonValue, [['[', '1.0,', '1', '', ']']]),
  YAML: {
    samples: jsonValue.map(encodeYaml),
    pieces: [
      ...'[]{},"\'#|>?\\\t\n 0_',
      '- ',
      'a: ',
      '\n  ',
      '&a ',
      '*a ',
      '<<: ',
      '!!',
      '!!binary ',
      '---\n',
      '%TAG ',
    ],
    maxLength: BODY_LIMIT,
    frames: [
      ['', '- ', 'a', '', ''],
      ['', 'k#: v\n', '', '', ''],
      ['a: &a [1]\n', 'k#: &a [*a, *a]\n', '', '', ''],
      ['a: &a {b: 1}\n', 'k#: &a {<<: *a, k#: 1}\n', '', '', ''],
      ['a: |\n', '  \n', '  b', '\n', ''],
      ['a: 0x', 'f', '', '', ''],
    ],
  },
  'JSON patch': json(fc.array(fc.record({ op, path: pointer, from: pointer, value: jsonValue }), { maxLength: 3 }), [
    patchOf('{"op":"copy","from":"/l","path":"/l/-"}'),
    patchOf('{"op":"copy","from":"/a","path":"/a/a"}'),
    patchOf('{"op":"add","path":"/k#","value":1}'),
    ['[{"op":"add","value":1,"path":"', '/a', '', '', '"}]'],
    ['[{"op":"add","path":"/l","value":[', '0,'.repeat(200), '0]}', ',{"op":"remove","path":"/l/0"}', ']'],
  ]),
  'merge patch': json(fc.oneof(jsonObject, objectsOf(words('a l __proto__'), jsonValue))),
  'strategic merge patch': json(
    fc.record({ metadata: objectsOf(words('finalizers ownerReferences $patch'), fc.oneof(mergedList, jsonValue), 0) }),
    [
      ['{"metadata":{"finalizers":[', '"f#",', '"a"', '', ']}}'],
      ['{"metadata":{"ownerReferences":[', '{"uid":"#"},', '{"uid":"a"}', '', ']}}'],
      ['{"metadata":{"ownerReferences":[', '{"uid":"a","k#":1},', '{"uid":"a"}', '', ']}}'],
    ],
  ),
  FieldsV1: json(objectsOf(words('. f:a f:__proto__ k:{"a":1} k:[ v:"x" v:{ i:0 i:x x: f'), fc.constant({})), [
    ['', '{"f:a":', '{}', '}', ''],
    ['{', '"k:{\\"a\\":#}":{},', '".":{}', '', '}'],
    ['{"v:', '[', '', ']', '":{}}'],
  ]),
  CEL: {
    samples: fc.constantFrom(
      ...Object.values(TRUE).flat(),
      ...[...FAILING, ...NOT_COMPILING].map(([source]) => source),
    ),
    pieces: [...'()[]{}.,?:!-+"\'\\ 1u', ...words('&& == in r" b" """ 0x // object.spec .all(x, has( .? null 1e999')],
    // What fits in the rule of a definition, or in a policy.
    maxLength: 2 ** 20,
    frames: [
      ['', '(', '1', ')', ''],
      ['', '1+', '1', '', ''],
      ['', '!', 'true', '', ''],
      ['', 'true?1:', '1', '', ''],
      ['object', '', '', '.a', ''],
      ['[1]', '', '', '.map(x,[x,x])', ''],
    ],
  },
};

/** Samples, samples with a few parts cut out or put in, and sequences of pieces. */
export function shortTexts({ samples, pieces }: Grammar) {
  const edit = fc.tuple(fc.nat(), fc.nat(3), fc.oneof(soup(pieces, 2), awkwardText));
  const damaged = fc.tuple(samples, fc.array(edit, { minLength: 1, maxLength: 3 })).map(([sample, edits]) =>
    edits.reduce((text, [place, cut, insert]) => {
      const at = place % (text.length + 1);
      return text.slice(0, at) + insert + text.slice(at + cut);
    }, sample),
  );
  return fc.oneof(samples, damaged, soup(pieces, 12));
}

export function randomFrames({ pieces }: Grammar) {
  const part = soup(pieces, 2);
  return fc.tuple(part, fc.constantFrom(...pieces), part, part, part);
}

/** Repeats a frame up to about this length, which is what shows deep recursion and quadratic work. */
export function pump([before, open, middle, close, after]: string[], length: number) {
  const numbered = (index: number) => open.replace(/(?<=.)#/g, String(index));
  const times = Math.floor(length / (numbered(999_999) + close).length);
  const opened =
    open === numbered(0) ? open.repeat(times) : Array.from({ length: times }, (_, i) => numbered(i)).join('');
  return before + opened + middle + close.repeat(times) + after;
}
