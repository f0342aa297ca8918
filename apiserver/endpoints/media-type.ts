import { parse, type ContentType } from 'content-type';

function qualityOf({ parameters }: ContentType): number {
  return Number(parameters['q'] ?? 1);
}

function wildcardsIn({ type }: ContentType): number {
  return Number(type.startsWith('*')) + Number(type.endsWith('*'));
}

/** The acceptable clauses of an `Accept` header, best first: by quality, then the more specific, then as written. */
export function parseAccept(header: string | undefined): ContentType[] {
  const text = header?.trim() || '*/*';
  const clauses: ContentType[] = [];
  for (let start = 0; start < text.length;) {
    const clause = parse(text, { comma: true, start });
    if (qualityOf(clause) > 0) clauses.push(clause);
    start = clause.index + 1;
  }
  return clauses.sort((a, b) => qualityOf(b) - qualityOf(a) || wildcardsIn(a) - wildcardsIn(b));
}

/** Whether a range of an `Accept` header, such as `application/*`, covers a concrete type. */
export function covers(range: string, type: string): boolean {
  if (range === type || range === '*/*' || range === '*') return true;
  return range.endsWith('/*') && type.startsWith(range.slice(0, -1));
}
