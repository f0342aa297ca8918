import type { Json } from '../meta/json.js';
import type { DecodedBody } from '../meta/options.js';
import { StatusError } from '../meta/status.js';
import { looksLikeJson } from './body.js';
import type { PathSegments } from './duplicates.js';
import { decodeJsonDocuments, JsonSyntaxError } from './json-codec.js';
import { Offsets } from './offsets.js';
import { YamlReader } from './yaml-reader.js';

/** Lines and columns count from one. */
export interface Position {
  line: number;
  column: number;
}

/** A file of manifests, in JSON or YAML, which can say where each field is written. */
export class SourceFile {
  /** Without the empty ones. */
  readonly documents: DecodedBody[];
  readonly text: string;
  readonly #offsets = new Offsets();
  /** What the offsets point into: the text, in which the YAML reader may have indented some lines. */
  #source: string;
  #lineStarts?: { text: number[]; source: number[] };

  /** Throws a 400 that gives the line and quotes nothing. */
  constructor(text: string) {
    this.text = this.#source = text;
    this.documents = this.#read().filter(({ value }) => value !== null);
  }

  /**
   * Where a field of a document is written, or else the nearest field around it. If the field is a string that holds
   * JSON, `within` leads on into that.
   */
  locate(document: Json, path: PathSegments, within: PathSegments = []): Position {
    const found = this.#offsets.find(document, path);
    if (!found) return this.#positionOf(this.#offsets.startOf(document) ?? 0);
    const { whole, member, value, start } = found;
    const inside = whole && typeof member === 'string' ? this.#offsetInString(member, value, within) : undefined;
    return this.#positionOf(inside ?? start);
  }

  #read(): DecodedBody[] {
    if (!looksLikeJson(this.text)) return this.#readYaml();
    try {
      return decodeJsonDocuments(this.text, this.#offsets);
    } catch (error) {
      if (!(error instanceof JsonSyntaxError)) throw error;
      // YAML allows more, such as comments. If it fails too, the author has more use for JSON's error.
      try {
        return this.#readYaml();
      } catch (other) {
        throw other instanceof StatusError ? error : other;
      }
    }
  }

  #readYaml(): DecodedBody[] {
    const reader = new YamlReader(this.text, this.#offsets);
    this.#source = reader.source;
    return [...reader.documents()];
  }

  /** Quoting and folding move a string's characters, but its fifth quotation mark is still the fifth in the file. */
  #offsetInString(json: string, start: number, path: PathSegments): number | undefined {
    const target = path.length && start >= 0 ? offsetInJson(json, path) : undefined;
    if (target === undefined) return undefined;
    const character = json.charAt(target);
    let offset = start - 1;
    for (let at = json.indexOf(character); at !== -1 && at <= target; at = json.indexOf(character, at + 1)) {
      offset = this.#source.indexOf(character, offset + 1);
      if (offset === -1) return undefined;
    }
    return offset;
  }

  #positionOf(offset: number): Position {
    const { text, source } = (this.#lineStarts ??= { text: lineStarts(this.text), source: lineStarts(this.#source) });
    let [line, after] = [0, source.length - 1];
    while (after - line > 1) {
      const middle = (line + after) >> 1;
      if (source[middle]! <= offset) line = middle;
      else after = middle;
    }
    // Counted from the end of the line, since the reader adds spaces only at its start.
    return { line: line + 1, column: text[line + 1]! - (source[line + 1]! - offset) - text[line]! + 1 };
  }
}

function offsetInJson(json: string, path: PathSegments): number | undefined {
  const offsets = new Offsets();
  try {
    return offsets.find(decodeJsonDocuments(json, offsets)[0]!.value, path)?.start;
  } catch (error) {
    if (error instanceof StatusError) return undefined;
    throw error;
  }
}

/** The offset of each line, and then the length of the text. */
function lineStarts(text: string): number[] {
  return [0, ...Array.from(text.matchAll(/\r\n?|\n/g), (end) => end.index + end[0].length), text.length];
}
