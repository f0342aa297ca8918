import { PRICE, type Meter } from '../runtime/cost.js';
import { CelError, quoted } from '../runtime/errors.js';
import { func, method, succeeds, type Overload } from '../runtime/overloads.js';
import { BuiltMap, CelList, CelWrapper } from '../runtime/values.js';

// JavaScript's `URL` repairs and normalizes its input. A policy must see the text as Go's `net/url` will read it.
const PARTS = /^(?:([A-Za-z][A-Za-z\d+.-]*):)?([^?]*)(?:\?(.*))?$/s;
const CONTROL = /[^ -~\x80-\uffff]/;
const BAD_ESCAPE = /%(?![\dA-Fa-f]{2})/;
const BAD_IN_USER = /[^\w.:~!$&'()*+,;=%@-]/;
const BAD_IN_HOST = /[^\w.~!$&'()*+,;=:[\]<>"%\x80-\uffff-]|%(?!25|[89a-f])/i;
const PLAIN_PATH = /^[\w.~!$&'()*+,;=:@[\]%/-]*$/;

type UrlParts = { scheme: string; host: string; path: string; query: string };

class Url extends CelWrapper<UrlParts & { text: string }> {
  readonly type = 'kubernetes.URL';
  /** The text with its scheme in lower case. */
  override readonly fingerprint = this.value.scheme + this.value.text.slice(this.value.scheme.length);
}

function parseError(text: string, why: string): CelError {
  return new CelError(`URL parse error during conversion from string: parse ${quoted(text)}: ${why}`);
}

function split(text: string, isRequest: boolean): UrlParts {
  if (CONTROL.test(text)) throw parseError(text, 'invalid control character in URL');
  const [, scheme = '', rest = '', query = ''] = PARTS.exec(text) ?? [];
  const parts = { scheme: scheme.toLowerCase(), host: '', path: rest, query };
  if (!rest.startsWith('/') && text !== '*') {
    if (!scheme) throw parseError(text, text === '' ? 'empty url' : 'invalid URI for request');
    return { ...parts, path: '' };
  }
  if (BAD_ESCAPE.test(rest)) throw parseError(text, 'invalid URL escape');
  if (!rest.startsWith('//') || (!scheme && (isRequest || rest.startsWith('///')))) return parts;
  const [authority = ''] = rest.slice(2).split('/', 1);
  const at = authority.lastIndexOf('@');
  const host = authority.slice(at + 1);
  if (BAD_IN_USER.test(authority.slice(0, at + 1))) throw parseError(text, 'invalid userinfo');
  if (BAD_IN_HOST.test(host)) throw parseError(text, 'invalid character in host name');
  if (!hasValidPort(host)) throw parseError(text, 'invalid port after host');
  return { ...parts, host: percentDecode(host).toString(), path: rest.slice(2 + authority.length) };
}

function hasValidPort(host: string): boolean {
  if (host.startsWith('[')) return /\](?::\d*)?$/.test(host);
  return !host.includes(':') || /:\d*$/.test(host);
}

/** Throws unless the text is an absolute URL or an absolute path, as Go's `ParseRequestURI` does. */
export function checkRequestUri(text: string, meter: Meter): void {
  meter.charge(5 + text.length * PRICE.item);
  split(text, true);
}

function parse(text: string, meter: Meter): Url {
  checkRequestUri(text, meter);
  const [beforeFragment = ''] = text.split('#', 1);
  if (BAD_ESCAPE.test(text.slice(beforeFragment.length))) throw parseError(text, 'invalid URL escape');
  return new Url({ ...split(beforeFragment, false), text });
}

function percentDecode(text: string): Buffer {
  const bytes = Buffer.from(text).toString('latin1');
  const decoded = bytes.replace(/%(..)/g, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
  return Buffer.from(decoded, 'latin1');
}

function escapedPath({ path }: UrlParts, meter: Meter): string {
  if (PLAIN_PATH.test(path)) return path;
  meter.charge(Buffer.byteLength(path) * 2);
  const escape = (byte: string): string => `%${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`;
  return percentDecode(path)
    .toString('latin1')
    .replace(/[^\w.~$&+,/:;=@-]/g, escape);
}

function queryOf({ query }: UrlParts, meter: Meter): BuiltMap {
  meter.charge(query.length);
  const pairs = query.split('&').filter((pair) => !pair.includes(';') && !BAD_ESCAPE.test(pair));
  const values = new Map<string, string[]>();
  for (const [key, value] of new URLSearchParams(`&${pairs.join('&')}`)) {
    if (!values.get(key)?.push(value)) values.set(key, [value]);
  }
  const map = new BuiltMap();
  for (const [key, list] of values) map.set(key, CelList.of(list));
  return map;
}

function getter(name: string, read: (parts: UrlParts, meter: Meter) => string | BuiltMap): Overload {
  return method(name, [Url], ({ value, fingerprint }, meter) => {
    meter.charge(fingerprint.length * PRICE.character);
    return read(value, meter);
  });
}

export const URLS: Overload[] = [
  func('url', ['string'], parse),
  func('isURL', ['string'], (text, meter) => succeeds(() => checkRequestUri(text, meter), meter)),
  getter('getScheme', ({ scheme }) => scheme),
  getter('getHost', ({ host }) => host),
  getter('getHostname', ({ host }) => host.replace(/:\d*$/, '').replace(/^\[(.*)\]$/s, '$1')),
  getter('getPort', ({ host }) => /:(\d*)$/.exec(host)?.[1] ?? ''),
  getter('getEscapedPath', escapedPath),
  getter('getQuery', queryOf),
];
