import { unicodeEscape, type Json } from '../meta/json.js';
import type { DecodedBody } from '../meta/options.js';
import { YamlReader } from './yaml-reader.js';
import { documentParts, type Part } from './yaml-writer.js';

/** At three bytes for each character, a piece stays under 128 KB. */
const PIECE_LENGTH = 16 * 1024;
/** Every line is indented by its depth, so the text of a deeper value would be thousands of times its size. */
const MAX_WRITTEN_DEPTH = 2000;

/** Reads a body as kube-apiserver does: its first document, or null. An error gives the line and quotes nothing. */
export function decodeYaml(text: string): DecodedBody {
  const reader = new YamlReader(text);
  const [first = { value: null, duplicates: [] }] = reader.documents();
  return reader.hasMore() ? { ...first, hasMoreDocuments: true } : first;
}

/** Reads a file of manifests as kubectl does: every document that is not empty. */
export function decodeYamlDocuments(text: string): Json[] {
  return Array.from(new YamlReader(text).documents(), ({ value }) => value).filter((value) => value !== null);
}

/** Writes YAML laid out as kubectl's is, with sorted keys. Kubernetes reads the same value back from it. */
export function encodeYaml(value: unknown): string {
  return [...encodeYamlInPieces(value)].join('');
}

/** The same text in short pieces, between which other work can run. Each piece is well-formed Unicode. */
export function* encodeYamlInPieces(value: unknown): Generator<string, void> {
  const open: Iterator<Part, void>[] = [documentParts(value)];
  let piece = '';
  for (let parts = open.at(-1); parts; parts = open.at(-1)) {
    const next = parts.next();
    if (next.done) open.pop();
    else if (typeof next.value === 'string') piece += next.value;
    else open.push(next.value);

    if (open.length > MAX_WRITTEN_DEPTH) throw new RangeError('the value is nested too deeply to be written as YAML');
    if (piece.length < PIECE_LENGTH) continue;
    yield piece;
    piece = '';
  }
  if (piece) yield piece;
}

/** JSON is YAML in flow style, once these few more characters are escaped. `json` may be any whole part of a text. */
export function jsonAsYaml(json: string): string {
  return json.replace(/[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g, unicodeEscape);
}
