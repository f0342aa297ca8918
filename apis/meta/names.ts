import { randomInt } from 'node:crypto';

const MAX_LABEL_LENGTH = 63;
const MAX_SUBDOMAIN_LENGTH = 253;

export const DNS_1035_LABEL = /^[a-z](?:[-a-z0-9]*[a-z0-9])?$/;
const DNS_1123_LABEL = /^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?$/;
const LABEL_TEXT = /^[A-Za-z0-9](?:[-\w.]*[A-Za-z0-9])?$/;

const ALPHANUMERIC_ENDS = 'must start and end with an alphanumeric character';
const LABEL_TEXT_RULE = `consist of alphanumeric characters, '-', '_' or '.', and ${ALPHANUMERIC_ENDS}`;

/** No vowels, nor digits that look like them, so that a suffix spells no word. */
const SUFFIX_ALPHABET = 'bcdfghjklmnpqrstvwxz2456789';
const SUFFIX_LENGTH = 5;

// Each rule looks at the length first, which bounds the time that its pattern can take.
function lengthProblem(text: string, limit: number): string | undefined {
  return text.length > limit ? `must be no more than ${limit} characters` : undefined;
}

export function dns1035LabelProblem(text: string): string | undefined {
  if (isDns1035Label(text)) return undefined;
  return (
    lengthProblem(text, MAX_LABEL_LENGTH) ??
    "a DNS-1035 label must consist of lower case alphanumeric characters or '-', " +
      'start with an alphabetic character, and end with an alphanumeric character'
  );
}

export function dns1123LabelProblem(text: string): string | undefined {
  if (isDns1123Label(text)) return undefined;
  return (
    lengthProblem(text, MAX_LABEL_LENGTH) ??
    `a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and ${ALPHANUMERIC_ENDS}`
  );
}

export function dns1123SubdomainProblem(text: string): string | undefined {
  if (isDns1123Subdomain(text)) return undefined;
  return (
    lengthProblem(text, MAX_SUBDOMAIN_LENGTH) ??
    `a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', and ${ALPHANUMERIC_ENDS}`
  );
}

/** Why a name cannot stand in a URL's path. */
export function pathSegmentProblem(text: string): string | undefined {
  if (text === '.' || text === '..') return `may not be '${text}'`;
  const character = ['/', '%'].find((forbidden) => text.includes(forbidden));
  return character && `may not contain '${character}'`;
}

/** For the keys of labels and annotations, and for finalizers: a name, perhaps after a subdomain and a slash. */
export function qualifiedNameProblem(text: string): string | undefined {
  const slash = text.indexOf('/');
  const name = text.slice(slash + 1);
  if (name.includes('/')) {
    return `a qualified name must ${LABEL_TEXT_RULE}, with an optional DNS subdomain prefix and '/'`;
  }
  if (slash !== -1) {
    const problem = slash === 0 ? 'must be non-empty' : dns1123SubdomainProblem(text.slice(0, slash));
    if (problem) return `prefix part ${problem}`;
  }
  if (name === '') return 'name part must be non-empty';
  const problem = lengthProblem(name, MAX_LABEL_LENGTH);
  if (problem) return `name part ${problem}`;
  return LABEL_TEXT.test(name) ? undefined : `name part must ${LABEL_TEXT_RULE}`;
}

export function labelValueProblem(text: string): string | undefined {
  return (
    lengthProblem(text, MAX_LABEL_LENGTH) ??
    (text === '' || LABEL_TEXT.test(text) ? undefined : `a valid label must be an empty string or ${LABEL_TEXT_RULE}`)
  );
}

export function isDns1035Label(text: string): boolean {
  return text.length <= MAX_LABEL_LENGTH && DNS_1035_LABEL.test(text);
}

export function isDns1123Label(text: string): boolean {
  return text.length <= MAX_LABEL_LENGTH && DNS_1123_LABEL.test(text);
}

/** Unlike DNS, Kubernetes does not limit the length of each label. */
export function isDns1123Subdomain(text: string): boolean {
  return text.length <= MAX_SUBDOMAIN_LENGTH && text.split('.').every((label) => DNS_1123_LABEL.test(label));
}

/** Whether the text is safe as one segment of a URL's path. An empty one would name the parent. */
export function isPathSegment(text: string): boolean {
  return text !== '' && pathSegmentProblem(text) === undefined;
}

/** A name for `metadata.generateName`: as much of the prefix as fits, and five random characters. */
export function generateName(prefix: string, maxLength = MAX_LABEL_LENGTH): string {
  const suffix = Array.from({ length: SUFFIX_LENGTH }, () => SUFFIX_ALPHABET.charAt(randomInt(SUFFIX_ALPHABET.length)));
  return prefix.slice(0, Math.max(0, maxLength - SUFFIX_LENGTH)) + suffix.join('');
}
