import type { PathSegments } from '../../apis/codec/duplicates.js';
import { getPath, type JsonObject } from '../../apis/meta/json.js';
import type { Finding, FilePosition } from './report.js';

/** One object in a file. Nothing about it has been checked, so a name or a kind that is no string reads as empty. */
export class Manifest {
  readonly file: string;
  readonly value: JsonObject;
  /** The paths of the keys that it gives twice. */
  readonly duplicates: readonly string[];
  /** Where a field is written. `within` leads on into a string that holds JSON. */
  readonly locate: (path?: PathSegments, within?: PathSegments) => FilePosition;

  constructor(file: string, value: JsonObject, parts: Pick<Manifest, 'duplicates' | 'locate'>) {
    this.file = file;
    this.value = value;
    this.duplicates = parts.duplicates;
    this.locate = parts.locate;
  }

  get apiVersion(): string {
    return this.#text('apiVersion');
  }

  get group(): string {
    return this.apiVersion.slice(0, Math.max(0, this.apiVersion.indexOf('/')));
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
