import type { Position } from '../../apis/codec/source-file.js';

export interface FilePosition extends Position {
  file: string;
}

export interface Finding extends FilePosition {
  /** An `error` is a refusal. */
  severity: 'error' | 'warning';
  /** The object that it is about. Absent for a file that cannot be parsed. */
  object?: { kind: string; namespace?: string; name: string };
  /** The HTTP status with which the server refuses. */
  code?: number;
  /** As in a cause of the server's answer. */
  reason?: string;
  field?: string;
  message: string;
}

/** What a run has found, and what it could not judge. */
export class Report {
  readonly #findings: Finding[] = [];
  readonly #notJudged = new Set<string>();

  add(finding: Finding): void {
    this.#findings.push(finding);
  }

  /** Says what the verdict leaves out. Each text is kept once. */
  note(text: string): void {
    this.#notJudged.add(text);
  }

  get findings(): Finding[] {
    const byFile = (a: FilePosition, b: FilePosition): number => Number(a.file > b.file) - Number(a.file < b.file);
    return this.#findings.toSorted((a, b) => byFile(a, b) || a.line - b.line || a.column - b.column);
  }

  get notJudged(): string[] {
    return [...this.#notJudged];
  }

  count(severity: Finding['severity']): number {
    return this.#findings.filter((finding) => finding.severity === severity).length;
  }
}

export function describePlace({ file, line, column }: FilePosition): string {
  return `${file}:${line}:${column}`;
}
