import { badRequest } from '../../apis/meta/status.js';
import { methodNotAllowed } from './errors.js';

/** What a request's method and URL ask for. It is parsed once, so that what is served is what was authorized. */
export interface RequestInfo {
  /** Decoded, without the query. */
  path: string;
  /** Of a repeated parameter, the first value counts. */
  query: URLSearchParams;
  /** A Kubernetes verb for a resource request, otherwise the method in lower case. */
  verb: string;
  /** Absent for a non-resource URL, such as `/version` or discovery. */
  resource?: RequestedResource;
}

export interface RequestedResource {
  group: string;
  version: string;
  plural: string;
  subresource: string;
  namespace: string;
  /** From the path alone: empty for a collection, whatever its field selector says. */
  name: string;
}

const MALFORMED_ESCAPE = /%(?![0-9a-f]{2})/i;
const WRITE_VERBS = new Map([
  ['POST', 'create'],
  ['PUT', 'update'],
  ['PATCH', 'patch'],
]);

/** Parses a request line as Kubernetes does, but refuses a path that a proxy in front could read differently. */
export function parseRequest(method: string, url: string): RequestInfo {
  if (!url.startsWith('/') || url.includes('#')) throw badRequest('the URL must be a path, with no fragment');
  // Go drops a parameter with such an escape. Without its selector, a deletecollection would delete everything.
  if (MALFORMED_ESCAPE.test(url)) throw badRequest('the URL has a malformed escape: "%" needs two hexadecimal digits');
  const mark = url.indexOf('?');
  const query = new URLSearchParams(mark < 0 ? undefined : url.slice(mark));
  const segments = splitPath(mark < 0 ? url : url.slice(0, mark));
  const path = `/${segments.join('/')}`;
  const [root, group = '', version = '', ...rest] = segments;
  if (root !== 'apis' || rest.length === 0) return { path, query, verb: method.toLowerCase() };

  const legacyWatch = rest[0] === 'watch' && rest.length > 1;
  if (legacyWatch) rest.shift();
  const namespace = rest[0] === 'namespaces' && rest.length > 2 ? (rest.splice(0, 2)[1] ?? '') : '';
  const [plural = '', name = '', ...below] = rest;
  if (legacyWatch && method !== 'GET') throw methodNotAllowed(method);
  const verb = legacyWatch ? 'watch' : verbOf(method, name, query);
  return { path, query, verb, resource: { group, version, plural, subresource: below.join('/'), namespace, name } };
}

function splitPath(path: string): string[] {
  const segments = path.slice(1).split('/');
  if (segments.at(-1) === '') segments.pop();
  return segments.map(decodeSegment);
}

function decodeSegment(raw: string): string {
  if (raw === '') throw badRequest('the path has an empty segment');
  let segment = raw;
  try {
    if (raw.includes('%')) segment = decodeURIComponent(raw);
  } catch {
    throw badRequest('the path has an escape that is not UTF-8');
  }
  if (segment === '.' || segment === '..') throw badRequest(`a name in the path may not be '${segment}'`);
  const character = /[/%]/.exec(segment)?.[0];
  if (character) throw badRequest(`a name in the path may not contain '${character}'`);
  return segment;
}

function verbOf(method: string, name: string, query: URLSearchParams): string {
  if (method === 'GET' || method === 'HEAD') {
    if (name) return 'get';
    const watch = query.get('watch')?.toLowerCase() ?? 'false';
    return watch === 'false' || watch === '0' ? 'list' : 'watch';
  }
  if (method === 'DELETE') return name ? 'delete' : 'deletecollection';
  const verb = WRITE_VERBS.get(method);
  if (!verb) throw methodNotAllowed(method);
  return verb;
}

export function isReadOnly({ verb }: RequestInfo): boolean {
  return verb === 'get' || verb === 'list' || verb === 'watch' || verb === 'head';
}

export function isHealthCheck({ path }: RequestInfo): boolean {
  return /^\/(healthz|livez|readyz)(\/|$)/.test(path);
}

/** The fixed prefix that the path is under. Any other path may hold a hook's secret, so it is never recorded. */
export function knownPrefix({ path }: RequestInfo): string | undefined {
  return /^\/(apis|openapi\/v[23]|version|metrics|healthz|livez|readyz)(?=\/|$)/.exec(path)?.[0];
}
