/**
 * YAML 1.2, which js-yaml follows, wants every line of a quoted or bracketed value indented under its key. kubectl
 * does not, and people do put a closing `]` in the key's column. Indentation has no meaning in such a line, so adding
 * it gives standard YAML with kubectl's result. Nothing here checks syntax: that is left to the parser.
 */

/** Bounds the result for a deep key with very many lines. The parser refuses the lines that are left as they were. */
const MAX_ADDED_SPACES = 4_000_000;

// These patterns see text in which the only white space is the space and the line feed.
const SPACE_AND_COMMENTS = /(?:[ \n]+|#[^\n]*)*/y;
const REST_OF_LINE = /[^\n]*/y;
const DOCUMENT_MARKER = /(?:---|\.\.\.)(?<=(?:\n|^[ \n]*)...)(?![^ \n])/y;
const BLOCK_INDICATOR = /[-?:](?![^ \n])/y;
const TAG_OR_ANCHOR = /!<[^>]*>?|[!&*][^ \n,[\]{}]*/y;
const QUOTED = /"(?:[^"\\]+|\\.)*"?|'(?:[^']+|'')*'?/sy;
const PLAIN_IN_BLOCK = /(?:[^\n:#]+|:(?=[^ \n])|(?<! )#)*/y;
const PLAIN_IN_FLOW = /(?:[^,[\]{}:#]+|:(?=[^ \n,[\]{}])|(?<![ \n])#)*/y;
const FLOW_INDICATOR = /[,[\]{}]|[?:](?![^ \n,[\]{}])/y;
const FLOW_TOKENS = [FLOW_INDICATOR, QUOTED, TAG_OR_ANCHOR, PLAIN_IN_FLOW];
const FLOW_TOKEN = new RegExp(FLOW_TOKENS.map(({ source }) => source).join('|'), 'sy');

/** The indentation of each line after the first that is neither blank nor a document marker. */
const CONTINUATION = /(?<=[\r\n])(?!(?:---|\.\.\.)(?![^ \t\r\n]))(?=[ \t]*[^ \t\r\n]) */g;

/** The same lines, with spaces added where a quoted or bracketed value goes on too far to the left. */
export function indentFlowValues(text: string): string {
  let result = '';
  let copiedTo = 0;
  let added = 0;
  for (const { start, end, indent } of multilineFlowValues(text)) {
    result += text.slice(copiedTo, start);
    result += text.slice(start, end).replace(CONTINUATION, (spaces) => {
      added += Math.max(0, indent - spaces.length);
      return added > MAX_ADDED_SPACES ? spaces : spaces.padEnd(indent);
    });
    copiedTo = end;
  }
  return result + text.slice(copiedTo);
}

/** Finds the quoted and bracketed values that span lines, each with the indentation that its lines must have. */
function* multilineFlowValues(source: string): Generator<{ start: number; end: number; indent: number }> {
  const text = source.replace(/\r|(?<![^\n])\ufeff/g, '\n').replaceAll('\t', ' ');
  // One more than the column of the latest key or `-`.
  let indent = 0;
  let keyColumn: number | undefined;
  // In a block scalar (`|`, `>`) or a plain one, quotes and brackets are ordinary text.
  let inScalar = false;
  for (let end = 0, lineStart = 0; end < text.length;) {
    const start = endOf(SPACE_AND_COMMENTS, text, end);
    const lineBreak = text.slice(end, start).lastIndexOf('\n');
    if (lineBreak >= 0) [lineStart, keyColumn] = [end + lineBreak + 1, undefined];
    const column = start - lineStart;
    inScalar &&= column >= indent;

    if (endOf(DOCUMENT_MARKER, text, start) > start) {
      [end, indent, inScalar] = [start + 3, 0, false];
    } else if (inScalar) {
      end = endOf(REST_OF_LINE, text, start);
    } else if (endOf(BLOCK_INDICATOR, text, start) > start) {
      [end, indent, keyColumn] = [start + 1, (keyColumn ?? column) + 1, undefined];
    } else if (/["'[{]/.test(text.charAt(start))) {
      keyColumn ??= column;
      end = endOfFlowValue(text, start);
      if (text.slice(start, end).includes('\n')) yield { start, end, indent: indent || column };
    } else {
      keyColumn ??= column;
      const isProperty = /[!&*]/.test(text.charAt(start));
      end = endOf(isProperty ? TAG_OR_ANCHOR : PLAIN_IN_BLOCK, text, start);
      inScalar = !isProperty && text[end] !== ':';
    }
  }
}

function endOfFlowValue(text: string, start: number): number {
  let end = start;
  let depth = 0;
  do {
    const at = endOf(SPACE_AND_COMMENTS, text, end);
    if (text[at] === '[' || text[at] === '{') depth++;
    if (text[at] === ']' || text[at] === '}') depth--;
    // After a quoted key, a colon needs no space: `{"a":1}`.
    const endsJsonKey = text[at] === ':' && /["']/.test(text.charAt(end - 1));
    end = endsJsonKey ? at + 1 : endOf(FLOW_TOKEN, text, at);
  } while (depth > 0 && end < text.length);
  return end;
}

/** Where a match that starts at `start` ends; `start` itself if there is none. */
function endOf(pattern: RegExp, text: string, start: number): number {
  pattern.lastIndex = start;
  return pattern.test(text) ? pattern.lastIndex : start;
}
