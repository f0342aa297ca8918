import { decodeText } from '../../apis/codec/body.js';
import type { PathSegments } from '../../apis/codec/duplicates.js';
import { SourceFile } from '../../apis/codec/source-file.js';
import { getPath, isObject, type Json, type JsonObject } from '../../apis/meta/json.js';
import type { DecodedBody } from '../../apis/meta/options.js';
import { StatusError } from '../../apis/meta/status.js';
import { parseApiVersion } from '../../apis/meta/types.js';
import { readFiles, type InputFile } from './files.js';
import type { Finding, Place } from './report.js';

/** One object in a file. Nothing about it has been checked, so a name or a kind that is no string reads as empty. */
export class Manifest {
  readonly file: string;
  readonly value: JsonObject;
  /** The paths of the keys that it gives twice. */
  readonly duplicates: readonly string[];
  /** Where a field is written. `within` leads on into a string that holds JSON. */
  readonly locate: (path?: PathSegments, within?: PathSegments) => Place;
  /** It is an item of a plain array, which kubectl does not read. */
  readonly inArray: boolean;

  constructor(file: string, value: JsonObject, parts: Pick<Manifest, 'duplicates' | 'locate' | 'inArray'>) {
    this.file = file;
    this.value = value;
    ({ duplicates: this.duplicates, locate: this.locate, inArray: this.inArray } = parts);
  }

  get apiVersion(): string {
    return this.#text('apiVersion');
  }

  get group(): string {
    return parseApiVersion(this.apiVersion).group;
  }

  get kind(): string {
    return this.#text('kind');
  }

  get name(): string {
    return this.#text('metadata', 'name');
  }

  get namespace(): string {
    return this.#text('metadata', 'namespace');
  }

  is({ group, kind }: { group: string; kind: string }): boolean {
    return this.group === group && this.kind === kind;
  }

  finding(severity: Finding['severity'], message: string, path?: PathSegments, within?: PathSegments): Finding {
    const name = this.name || this.#text('metadata', 'generateName');
    const object = { kind: this.kind, namespace: this.namespace || undefined, name };
    return { ...this.locate(path, within), severity, object, message };
  }

  #text(...path: string[]): string {
    const value = getPath(this.value, path);
    return typeof value === 'string' ? value : '';
  }
}

export interface UnreadableFile extends Place {
  message: string;
  /** It lay in a folder and does not mention Cozystack, like the template of some Helm chart. */
  foreign: boolean;
}

export interface ManifestFiles {
  manifests: Manifest[];
  unreadable: UnreadableFile[];
}

/** The objects in JSON and YAML files, with Lists taken apart. Throws only if a path cannot be read. */
export async function readManifests(paths: readonly string[]): Promise<ManifestFiles> {
  const files: ManifestFiles = { manifests: [], unreadable: [] };
  for await (const file of readFiles(paths)) {
    const parsed = parse(file);
    if (parsed instanceof SourceFile) {
      for (const manifest of manifestsIn(file.name, parsed)) files.manifests.push(manifest);
    } else {
      files.unreadable.push(parsed);
    }
  }
  return files;
}

function parse({ name: file, found, bytes }: InputFile): SourceFile | UnreadableFile {
  if (bytes instanceof Error) return { file, line: 1, column: 1, message: bytes.message, foreign: false };
  let text: string | undefined;
  try {
    return new SourceFile((text = decodeText(bytes)));
  } catch (error) {
    if (!(error instanceof StatusError)) throw error;
    const [place = '', line = 1, column = 1] = / at line (\d+)(?:, column (\d+))?/.exec(error.message) ?? [];
    const message = error.message.replace(place, '').replace(/^the body /, 'the file ');
    const foreign = found && !(text ?? bytes).includes('cozystack');
    return { file, line: Number(line), column: Number(column), message, foreign };
  }
}

function* manifestsIn(file: string, source: SourceFile): Generator<Manifest> {
  for (const document of source.documents) yield* manifestsOf(file, source, document);
}

function manifestsOf(file: string, source: SourceFile, document: DecodedBody): Generator<Manifest> {
  function* visit(value: Json, at: PathSegments, prefix: string, inArray: boolean): Generator<Manifest> {
    if (Array.isArray(value) && at.length === 0) {
      for (const [index, item] of value.entries()) yield* visit(item, [index], `[${index}].`, true);
    }
    if (!isObject(value)) return;
    const { apiVersion, kind, items } = value;
    if (typeof kind === 'string' && kind.endsWith('List') && items !== undefined) {
      // The items of a typed list, as the API sends one, may leave their type out.
      const type = kind === 'List' ? {} : { apiVersion, kind: kind.slice(0, -'List'.length) };
      for (const [index, item] of (Array.isArray(items) ? items : []).entries()) {
        const typed = isObject(item) ? { ...type, ...item } : null;
        yield* visit(typed, [...at, 'items', index], `${prefix}items[${index}].`, inArray);
      }
      return;
    }
    yield new Manifest(file, value, {
      inArray,
      duplicates: document.duplicates.flatMap((path) => (path.startsWith(prefix) ? path.slice(prefix.length) : [])),
      locate: (path = [], within) => ({ file, ...source.locate(document.value, [...at, ...path], within) }),
    });
  }
  return visit(document.value, [], '', false);
}
