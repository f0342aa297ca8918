import { isIPv4, isIPv6 } from 'node:net';
import { fullFormats } from 'ajv-formats/dist/formats.js';
import { isBase64 } from '../../apis/codec/go-formats.js';
import { isDns1123Label, isDns1123Subdomain } from '../../apis/meta/names.js';

type Test = (text: string) => boolean;

const matches = (expression: RegExp): Test => expression.test.bind(expression);
const isDate = (fullFormats.date as { validate: Test }).validate;
const isTime = matches(/^([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?(z|[+-]\d\d:\d\d)$/i);
const isV6 = (text: string): boolean => isIPv6(text) && !text.includes('%');
/** Kubernetes accepts leading zeros, which Node does not. */
const isV4 = (text: string): boolean => isIPv4(text.replace(/(?<=^|\.)0+(?=\d)/g, ''));

function isCidr(text: string): boolean {
  const [, address = '', bits] = /^([^/]+)\/(\d+)$/.exec(text) ?? [];
  return isV4(address) ? Number(bits) <= 32 : isV6(address) && Number(bits) <= 128;
}

function isMac(text: string): boolean {
  const grouped = /^[\da-f]{2}([:-])[\da-f]{2}(\1[\da-f]{2}){4,18}$|^[\da-f]{4}(\.[\da-f]{4}){2,9}$/i.test(text);
  return grouped && [12, 16, 40].includes(text.replace(/[.:-]/g, '').length);
}

function isHostname(text: string): boolean {
  if (Buffer.byteLength(text) > 255) return false;
  const labels = text.split('.');
  const isLabel = (label: string): boolean => /^(?!-)[\p{L}\p{S}\d-]{1,63}(?<!-)$/u.test(label);
  return labels.every(isLabel) && (labels.length === 1 || /\.\p{L}{2,}$/u.test(text));
}

/** An absolute URI or an absolute path, as in an HTTP request. */
function isRequestUri(text: string): boolean {
  const [beforeQuery = ''] = text.split('?', 1);
  if (/\p{Cc}/u.test(text) || /%(?![\da-f]{2})/i.test(beforeQuery)) return false;
  const authority = /^[a-z][a-z\d+.-]*:\/\/([^/?]*)/i.exec(text)?.[1];
  if (authority === undefined) return /^(\/|\*$|[a-z][a-z\d+.-]*:)/i.test(text);
  return /^(\[[^\]]*\]|[^\s:[\\^`{|}]*)(:\d*)?$/.test(authority.slice(authority.lastIndexOf('@') + 1));
}

/** An address, alone or in angle brackets after a name. */
function isEmail(text: string): boolean {
  const address = /^[^<>]*<([^<>]*)>$/.exec(text.trim())?.[1] ?? text.trim();
  const [, local = '', domain = ''] = /^("[^"]+"|[^@]+)@([^@]+)$/.exec(address) ?? [];
  const isDotted = (part: string): boolean => part.split('.').every(matches(/^[^\s"(),:;<>@[\\\]]+$/));
  return (/^"[^"]+"$/.test(local) || isDotted(local)) && isDotted(domain);
}

/** Go's spelling, or one with words and longer units, such as `3 days`. */
const isDuration = matches(
  /^[+-]?0$|\d\.?\s{0,8}((ns|us|µs|μs|ms|s|m|hr?|d|wk?)(?![a-z])|nano|micro|milli|sec|min|hour|day|week)/i,
);

function uuid(version = '[\\da-f]', variant = '[\\da-f]'): Test {
  const groups = ['[\\da-f]{8}', '[\\da-f]{4}', `${version}[\\da-f]{3}`, `${variant}[\\da-f]{3}`, '[\\da-f]{12}'];
  return matches(new RegExp(`^${groups.join('-?')}$`, 'i'));
}

/** A number whose weighted digits add up to a multiple of `modulus`. Spaces and dashes are left out. */
function checksummed(shape: RegExp, modulus: number, weigh: (digit: number, fromEnd: number) => number): Test {
  return (text) => {
    const compact = text.replace(/[\s-]/g, '');
    if (!shape.test(compact)) return false;
    const digits = [...compact].reverse().map((digit) => (digit === 'X' ? 10 : Number(digit)));
    return digits.reduce((sum, digit, fromEnd) => sum + weigh(digit, fromEnd), 0) % modulus === 0;
  };
}

const isIsbn10 = checksummed(/^\d{9}[\dX]$/, 11, (digit, fromEnd) => digit * (fromEnd + 1));
const isIsbn13 = checksummed(/^\d{13}$/, 10, (digit, fromEnd) => digit * (fromEnd % 2 ? 3 : 1));
const luhn = (digit: number, fromEnd: number): number => (fromEnd % 2 ? digit * 2 - (digit > 4 ? 9 : 0) : digit);
const COLOUR_PART = '\\s*(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)\\s*';

/** The string formats that Kubernetes checks, by their names without dashes. */
export const FORMATS: Readonly<Record<string, Test>> = {
  bsonobjectid: matches(/^[\da-f]{24}$/i),
  byte: isBase64,
  cidr: isCidr,
  creditcard: checksummed(/^[1-6]\d{12,15}$/, 10, luhn),
  date: isDate,
  datetime: (text) => isDate(text.slice(0, 10)) && /t/i.test(text.charAt(10)) && isTime(text.slice(11)),
  duration: isDuration,
  email: isEmail,
  hexcolor: matches(/^#?([\da-f]{3}){1,2}$/i),
  hostname: isHostname,
  ipv4: (text) => isV4(text) || (isV6(text) && text.includes('.')),
  ipv6: isV6,
  isbn: (text) => isIsbn10(text) || isIsbn13(text),
  isbn10: isIsbn10,
  isbn13: isIsbn13,
  k8slongname: isDns1123Subdomain,
  k8sshortname: isDns1123Label,
  mac: isMac,
  rgbcolor: matches(new RegExp(`^rgb\\(${COLOUR_PART},${COLOUR_PART},${COLOUR_PART}\\)$`)),
  ssn: matches(/^\d{3}[- ]\d\d[- ]\d{4}$/),
  uri: isRequestUri,
  uuid: uuid(),
  uuid3: uuid('3'),
  uuid4: uuid('4', '[89ab]'),
  uuid5: uuid('5', '[89ab]'),
};

/** The name of a format in `FORMATS`, or `undefined` for one that is not checked. */
export function knownFormat(format: string | undefined): string | undefined {
  const name = format?.replaceAll('-', '');
  return name !== undefined && Object.hasOwn(FORMATS, name) ? name : undefined;
}
