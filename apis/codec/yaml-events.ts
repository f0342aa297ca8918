import { parseEvents, YAMLException, type Event } from 'js-yaml';
import { badRequest, type StatusError } from '../meta/status.js';
import { MAX_DEPTH, TOO_DEEP } from './json-codec.js';

/** The parser also counts scalars and its attempts to read a key; the exact limit is applied to its events. */
const PARSER_DEPTH = MAX_DEPTH + 3;
/** How many characters may be parsed over again for the sake of lines that needed indenting. */
const MAX_REPARSED = 4_000_000;

/** Events point into `source`, which has the same lines as the text that was given. */
export interface YamlEvents {
  source: string;
  events: Event[];
}

/**
 * js-yaml follows YAML 1.2, in which every line of a quoted or bracketed value is indented under its key. Kubernetes
 * does not ask for that, and people do put a closing `]` in the key's column. Indentation means nothing in such a
 * line, so it is added where the parser misses it.
 */
export function parseYamlEvents(text: string): YamlEvents {
  let source = text;
  let indentation: string | undefined;
  for (let reparsed = 0; ; reparsed += source.length) {
    try {
      return { source, events: parseEvents(source, { maxDepth: PARSER_DEPTH }) };
    } catch (error) {
      // The exception is never kept as a cause, since it quotes the text.
      if (error instanceof RangeError) throw badRequest('invalid YAML: a token is too long');
      if (!(error instanceof YAMLException)) throw error;
      const lineStart = underIndentedLine(source, error);
      if (lineStart === undefined || reparsed > MAX_REPARSED) {
        throw invalidYaml((error.mark?.line ?? 0) + 1, causeOf(error));
      }
      indentation ??= ' '.repeat(deepestColumn(text) + 1);
      source = source.slice(0, lineStart) + indentation + source.slice(lineStart);
    }
  }
}

export function invalidYaml(line: number, cause: string): StatusError {
  return badRequest(`invalid YAML at line ${line}: ${cause}`);
}

function underIndentedLine(source: string, { reason, mark }: YAMLException): number | undefined {
  if (reason !== 'deficient indentation' || !mark || mark.position >= source.length) return undefined;
  const lineStart = source.lastIndexOf('\n', mark.position) + 1;
  const startsLine = /^[ \t]*$/.test(source.slice(lineStart, mark.position));
  const endsDocument = /^(?:---|\.\.\.)(?:\s|$)/.test(source.slice(lineStart, lineStart + 4));
  return startsLine && !endsDocument ? lineStart : undefined;
}

/** No key or list item starts further right than this. */
function deepestColumn(text: string): number {
  let deepest = 0;
  for (const [prefix] of text.matchAll(/^[-?: ]+/gm)) deepest = Math.max(deepest, prefix.length);
  return deepest;
}

function causeOf({ reason }: YAMLException): string {
  if (reason.startsWith('nesting exceeded')) return TOO_DEEP;
  if (reason === 'deficient indentation') return 'a bracket or a quote is not closed, or its lines need indenting';
  // The reasons that concern tags quote them.
  return reason.replace(/: .*| ".*"/s, '');
}
