/** In Go, `\s` stands for these alone. JavaScript adds Unicode's spaces. */
const SPACES = '\\t\\n\\f\\r ';

/** Flags, named groups, POSIX classes, a class that starts with `]`, a count such as `{01}`, and `\s` before a dash. */
const ONLY_GO = /\(\?(?!:)|\[:|\[\^?\]|[{,]0\d|\\s-(?!\])/;
/** The escapes that mean the same in both. */
const COMMON_ESCAPE = /^\\([dDwWbBfnrtv^$\\.*+?()[\]{}|/]|x[\da-fA-F]{2})$/;
const ESCAPED_PUNCTUATION = /^\\[ -/:-@[-`{-~]$/;
const TOKEN = /\\x[\da-fA-F]{2}|\\.|./gsu;

/**
 * A pattern of Go's syntax, spelt so that Go and JavaScript both match the same texts with it. It is `undefined` if
 * the pattern uses something that has no common spelling here, such as `(?i)` or `\pL`.
 */
export function portablePattern(source: string): string | undefined {
  if (ONLY_GO.test(source)) return undefined;
  let [result, inClass] = ['', false];
  for (const [token] of source.matchAll(TOKEN)) {
    const spelling = portableToken(token, inClass);
    if (spelling === undefined) return undefined;
    result += spelling;
    inClass = inClass ? token !== ']' : token === '[';
  }
  try {
    // Validators set the flag `u`, under which JavaScript refuses some of what Go takes literally, such as a lone `{`.
    new RegExp(result, 'u');
    return result;
  } catch {
    return undefined;
  }
}

function portableToken(token: string, inClass: boolean): string | undefined {
  // In JavaScript, a dot does not match a carriage return either.
  if (token === '.' && !inClass) return '[^\\n]';
  if (token === '\\s') return inClass ? SPACES : `[${SPACES}]`;
  if (token === '\\S' && !inClass) return `[^${SPACES}]`;
  if (!token.startsWith('\\') || COMMON_ESCAPE.test(token) || (token === '\\-' && inClass)) return token;
  return ESCAPED_PUNCTUATION.test(token) ? `\\x${token.charCodeAt(1).toString(16)}` : undefined;
}
