import { badRequest } from '../../apis/meta/status.js';
import { methodNotAllowed } from './errors.js';
import type { RequestInfo } from './exchange.js';

const MALFORMED_ESCAPE = /%(?![0-9a-f]{2})/i;
const WRITE_VERBS = new Map([
  ['POST', 'create'],
  ['PUT', 'update'],
  ['PATCH', 'patch'],
]);

/** Reads a request line as Kubernetes does, but refuses every path that two readers could understand differently. */
export function parseRequest(method: string, url: string): RequestInfo {
  if (!url.startsWith('/') || url.includes('#')) throw badRequest('the URL must be a path, with no fragment');
  // Dropping such a parameter, as Go does, could turn a selective delete into a complete one.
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
  if (legacyWatch && method !== 'GET') throw methodNotAllowed(`${method} is not allowed on this URL`);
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
  if (!verb) throw methodNotAllowed(`${method} is not allowed on this URL`);
  return verb;
}

export function isReadOnly({ verb }: RequestInfo): boolean {
  return verb === 'get' || verb === 'list' || verb === 'watch' || verb === 'head';
}
