export interface MediaType {
  /** In lower case, such as `application/json`. */
  type: string;
  parameters: ReadonlyMap<string, string>;
}

/** Splits at a separator that is not inside a quoted string. */
function splitOutsideQuotes(text: string, separator: string): string[] {
  const parts: string[] = [];
  let start = 0;
  let quoted = false;
  for (let i = 0; i < text.length; i++) {
    if (quoted && text[i] === '\\') i++;
    else if (text[i] === '"') quoted = !quoted;
    else if (!quoted && text[i] === separator) {
      parts.push(text.slice(start, i));
      start = i + 1;
    }
  }
  return [...parts, text.slice(start)];
}

function unquote(value: string): string {
  const quoted = value.length > 1 && value.startsWith('"') && value.endsWith('"');
  return quoted ? value.slice(1, -1).replace(/\\(.)/g, '$1') : value;
}

/** Never fails: a malformed parameter is left out, and a malformed type matches nothing. */
export function parseMediaType(text: string): MediaType {
  const [type = '', ...rest] = splitOutsideQuotes(text, ';');
  const parameters = new Map<string, string>();
  for (const parameter of rest) {
    const equals = parameter.indexOf('=');
    if (equals < 0) continue;
    parameters.set(parameter.slice(0, equals).trim().toLowerCase(), unquote(parameter.slice(equals + 1).trim()));
  }
  return { type: type.trim().toLowerCase(), parameters };
}

function qualityOf({ parameters }: MediaType): number {
  return Number(parameters.get('q') ?? 1);
}

function wildcardsIn({ type }: MediaType): number {
  return Number(type.startsWith('*')) + Number(type.endsWith('*'));
}

/** The acceptable clauses of an `Accept` header, best first: by quality, then the more specific, then as written. */
export function parseAccept(header: string | undefined): MediaType[] {
  return splitOutsideQuotes(header?.trim() || '*/*', ',')
    .map(parseMediaType)
    .filter((clause) => qualityOf(clause) > 0)
    .sort((a, b) => qualityOf(b) - qualityOf(a) || wildcardsIn(a) - wildcardsIn(b));
}

/** Whether a clause of an `Accept` header covers a concrete type. */
export function covers({ type: range }: MediaType, type: string): boolean {
  if (range === type || range === '*/*' || range === '*') return true;
  return range.endsWith('/*') && type.startsWith(range.slice(0, -1));
}
