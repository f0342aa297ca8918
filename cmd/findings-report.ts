import path from 'node:path';
import { shorten } from '../apis/meta/shorten.js';
import { describePlace, type Finding } from '../diagnostics/offline/report.js';
import { oneLine } from './table.js';

const MAX_SUBJECT_BYTES = 100;

/** As a compiler prints it, so that editors and terminals can jump to the place. */
export function textLine(finding: Finding): string {
  return oneLine(`${describePlace(finding)}: ${finding.severity}: ${withSubject(finding)}`);
}

export function notJudgedLines(notes: readonly string[]): string[] {
  return notes.map((text) => oneLine(`Not judged: ${text}.`));
}

/** A workflow command, which GitHub shows beside the line in a pull request. */
export function githubLine(finding: Finding): string {
  const { severity, file, line, column } = finding;
  const property = escapeData(path.normalize(file)).replace(/[:,]/g, encodeURIComponent);
  return `::${severity} file=${property},line=${line},col=${column}::${escapeData(withSubject(finding))}`;
}

export function githubNotice(text: string): string {
  return `::notice::${escapeData(text)}`;
}

function withSubject({ object, message }: Finding): string {
  const subject = [object?.kind, object?.name]
    .filter(Boolean)
    .map((text) => shorten(text!, MAX_SUBJECT_BYTES))
    .join(' ');
  return subject ? `${subject}: ${message}` : message;
}

function escapeData(text: string): string {
  return oneLine(text).replaceAll('%', '%25');
}
