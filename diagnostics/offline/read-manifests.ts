import { decodeText } from '../../apis/codec/body.js';
import type { PathSegments } from '../../apis/codec/duplicates.js';
import { positionOf } from '../../apis/codec/json-codec.js';
import { SourceFile } from '../../apis/codec/source-file.js';
import { isObject, type Json } from '../../apis/meta/json.js';
import type { DecodedBody } from '../../apis/meta/options.js';
import { StatusError } from '../../apis/meta/status.js';
import { readFiles, type InputFile } from './files.js';
import { Manifest } from './manifest.js';
import type { Finding } from './report.js';

export interface ManifestFiles {
  manifests: Manifest[];
  /** What keeps a file, or a part of it, from being read here or by kubectl. */
  faults: Finding[];
  /** Files in a folder that cannot be parsed and do not mention Cozystack, like the templates of some Helm chart. */
  foreign: Finding[];
}

/** A file without this is for other tools, and need not suit kubectl. */
const FOR_US = /apiVersion["']?\s*:\s*["']?(apps\.)?cozystack\.io\//;

/** Valid YAML that kubectl mishandles, since it cuts a file at each line of dashes before it parses the parts. */
const KUBECTL_LIMITS = [
  [/^%/m, 'kubectl cannot read a YAML directive; remove this line'],
  [/^---[ \t]+[^\s#]/m, 'kubectl refuses text after "---"; start it on the next line'],
  [/^\.\.\.(?:\s|#.*$)+(?<=\n)(?!---|\.\.\.)[^\s#]/m, 'kubectl ignores the document after "..."; write "---" instead'],
] as const;

/** The objects in JSON and YAML files, with Lists taken apart. Throws only if a path cannot be read. */
export async function readManifests(paths: readonly string[]): Promise<ManifestFiles> {
  const files: ManifestFiles = { manifests: [], faults: [], foreign: [] };
  for await (const file of readFiles(paths)) {
    const source = parse(file, files);
    if (!source) continue;
    const isForUs = FOR_US.test(source.text);
    for (const found of contentOf(file.name, source)) {
      if (found instanceof Manifest) files.manifests.push(found);
      else if (isForUs) files.faults.push(found);
    }
  }
  return files;
}

function parse({ name: file, found, bytes }: InputFile, { faults, foreign }: ManifestFiles): SourceFile | undefined {
  if (bytes instanceof Error)
    return void faults.push({ file, line: 1, column: 1, severity: 'error', message: bytes.message });
  let text: string | undefined;
  try {
    return new SourceFile((text = decodeText(bytes)));
  } catch (error) {
    if (!(error instanceof StatusError)) throw error;
    const [place = '', line = 1, column = 1] = / at line (\d+)(?:, column (\d+))?/.exec(error.message) ?? [];
    const message = error.message.replace(place, '').replace(/^the body /, 'the file ');
    const isForeign = found && !(text ?? bytes).includes('cozystack');
    return void (isForeign ? foreign : faults).push({
      file,
      line: Number(line),
      column: Number(column),
      severity: 'error',
      message,
    });
  }
}

function* contentOf(file: string, source: SourceFile): Generator<Manifest | Finding> {
  for (const [pattern, message] of KUBECTL_LIMITS) {
    const at = source.text.search(pattern);
    if (at >= 0) yield { file, ...positionOf(source.text, at), severity: 'warning', message };
  }
  for (const document of source.documents) yield* contentOfDocument(file, source, document);
}

function contentOfDocument(file: string, source: SourceFile, document: DecodedBody): Generator<Manifest | Finding> {
  const fault = (path: PathSegments, message: string): Finding => ({
    file,
    ...source.locate(document.value, path),
    severity: 'error',
    message,
  });

  function* visit(value: Json, at: PathSegments, prefix: string): Generator<Manifest | Finding> {
    if (!isObject(value)) {
      // An array of something else, such as an Ansible playbook, is not meant for kubectl.
      if (!Array.isArray(value))
        yield fault(at, 'a document or an item in this file is no object, so kubectl refuses it');
      else if (value.some((item) => isObject(item) && item['apiVersion']))
        yield fault(at, 'kubectl reads no plain array: make these the items of a List');
      return;
    }
    const { apiVersion, kind, items } = value;
    if (kind !== 'List' && !(typeof kind === 'string' && kind.endsWith('List') && items !== undefined)) {
      yield new Manifest(file, value, {
        duplicates: document.duplicates.flatMap((path) => (path.startsWith(prefix) ? path.slice(prefix.length) : [])),
        locate: (path = [], within) => ({ file, ...source.locate(document.value, [...at, ...path], within) }),
      });
    } else if (Array.isArray(items)) {
      // The items of a typed list, as the API sends one, may leave their type out.
      const type = kind === 'List' ? {} : { apiVersion, kind: kind.slice(0, -'List'.length) };
      for (const [index, item] of items.entries()) {
        yield* visit(
          isObject(item) ? { ...type, ...item } : item,
          [...at, 'items', index],
          `${prefix}items[${index}].`,
        );
      }
    } else if (items !== null) {
      yield fault([...at, 'items'], 'a List needs "items", with a dash before each');
    }
  }
  return visit(document.value, [], '');
}
