import { unicodeEscape } from '../../apis/meta/json.js';
import { mistakesOf, type Mistake } from '../../apis/meta/mistakes.js';
import type { Place } from '../../apis/meta/place.js';

export interface DefinitionFinding {
  severity: 'error' | 'warning';
  /** Into the ApplicationDefinition, such as `['spec', 'application', 'openAPISchema']`. */
  path: Place;
  /** If that field is a string that holds JSON, the place inside that JSON. */
  within?: Place;
  /** Stands alone: names the place, the effect, and the right spelling. */
  message: string;
}

export interface Finding extends DefinitionFinding {
  /** For a mistake that the server's own parser refuses, the words in which the resolver reports it. */
  parserMessage?: string;
}

/** A finding that has yet to be placed. */
export type Verdict = Pick<Finding, 'severity' | 'message' | 'parserMessage'>;

const SCHEMA_PATH: Place = ['spec', 'application', 'openAPISchema'];

/** What the server does with a definition that it cannot parse, if it has seen no good version. */
export const NOT_SERVED = 'the kind is not served';
export const NOT_WRITABLE = 'the kind cannot be written';
export const IGNORED = 'the whole annotation is ignored';

export const error = (message: string): Verdict => ({ severity: 'error', message });
export const warning = (message: string): Verdict => ({ severity: 'warning', message });

export function annotationPath(key: string): Place {
  return ['metadata', 'annotations', key];
}

export function inSchema(within: Place, verdict: Verdict): Finding {
  return { ...verdict, path: SCHEMA_PATH, within };
}

export function inAnnotation(key: string, within: Place, verdict: Verdict): Finding {
  return { ...verdict, path: annotationPath(key), within, message: `${key}: ${verdict.message}` };
}

/** The error for a mistake that one of the server's parsers has found. */
export function refusal({ message }: Pick<Mistake, 'message'>, effect: string): Verdict {
  const [, cause = message, hint = ''] = /^(.*)(; did you mean .*\?)$/s.exec(message) ?? [];
  return { ...error(`${cause}; as it is, ${effect}${hint}`), parserMessage: message };
}

/** The errors of the parser of an annotation that holds JSON. */
export function annotationRefusals(key: string, effect: string, parse: () => unknown): Finding[] {
  return mistakesOf(parse).map((mistake) => inAnnotation(key, mistake.place, refusal(mistake, effect)));
}

/** A message quotes the definition's own text, which must not reach a terminal or a log as control characters. */
export function publicFinding({ parserMessage, message, ...finding }: Finding): DefinitionFinding {
  return { ...finding, message: message.replace(/\p{Cc}/gu, unicodeEscape) };
}
