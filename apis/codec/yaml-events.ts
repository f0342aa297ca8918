import { parseEvents, YAMLException, type Event } from 'js-yaml';
import { badRequest, type StatusError } from '../meta/status.js';
import { MAX_TEXT_DEPTH, TOO_DEEP } from './json-codec.js';
import { indentFlowValues } from './yaml-indentation.js';

/** js-yaml also counts scalars and its attempts to read a key as levels. `YamlReader` applies the exact limit. */
const PARSER_DEPTH = MAX_TEXT_DEPTH + 3;

/** The events hold offsets into `source`, which has the same line numbers as `text`. Throws a 400. */
export function parseYamlEvents(text: string): { source: string; events: Event[] } {
  try {
    const source = indentFlowValues(text);
    return { source, events: parseEvents(source, { maxDepth: PARSER_DEPTH }) };
  } catch (error) {
    // The exception is never kept as a cause, since it quotes the text, which may hold a secret.
    if (error instanceof RangeError) throw badRequest('invalid YAML: a token is too long');
    if (error instanceof YAMLException) throw invalidYaml((error.mark?.line ?? 0) + 1, describeSyntaxError(error));
    throw error;
  }
}

export function invalidYaml(line: number, cause: string): StatusError {
  return badRequest(`invalid YAML at line ${line}: ${cause}`);
}

function describeSyntaxError({ reason }: YAMLException): string {
  if (reason.startsWith('nesting exceeded')) return TOO_DEEP;
  if (reason === 'deficient indentation') return 'a bracket or a quote is not closed, or its lines need indenting';
  // js-yaml's messages about tags quote the caller's text, so that part is cut off.
  return reason.replace(/: .*| ".*"/s, '');
}
