import type { ContentType } from 'content-type';
import { StatusError } from '../../apis/meta/status.js';
import type { HttpContext } from '../request/context.js';
import { covers, parseAccept } from './media-type.js';

export const JSON_TYPE = 'application/json';
export const YAML_TYPE = 'application/yaml';

/** A kind that a client asks for in place of the resource's own, such as Table. */
export interface Conversion {
  group: string;
  version: string;
  kind: string;
}

/** What an endpoint can answer with. */
export interface Offer {
  types: readonly string[];
  conversions: readonly Conversion[];
}

export interface Representation {
  type: string;
  pretty: boolean;
  conversion?: Conversion;
}

function metaKinds(...kinds: string[]): Conversion[] {
  return kinds.flatMap((kind) => ['v1', 'v1beta1'].map((version) => ({ group: 'meta.k8s.io', version, kind })));
}

export const PLAIN: Offer = { types: [JSON_TYPE, YAML_TYPE], conversions: [] };
export const OBJECT: Offer = { ...PLAIN, conversions: metaKinds('Table', 'PartialObjectMetadata') };
export const LIST: Offer = { ...PLAIN, conversions: metaKinds('Table', 'PartialObjectMetadataList') };
export const STREAM: Offer = { ...OBJECT, types: [JSON_TYPE] };

function matchClause({ type: range, parameters }: ContentType, offer: Offer): Representation | undefined {
  const { g: group, v: version, as: kind, stream } = parameters;
  const type = offer.types.find((offered) => covers(range, offered));
  if (type === undefined || (stream && stream !== 'watch')) return undefined;
  const pretty = parameters['pretty'] === '1';
  if ((group ?? version ?? kind) === undefined) return { type, pretty };
  const conversion = offer.conversions.find((to) => to.group === group && to.version === version && to.kind === kind);
  return conversion && { type, pretty, conversion };
}

/** The best representation that is both accepted and offered, if there is one. */
export function choose(accept: string | undefined, offer: Offer): Representation | undefined {
  for (const clause of parseAccept(accept)) {
    const representation = matchClause(clause, offer);
    if (representation) return representation;
  }
  return undefined;
}

/** Reads the raw URL, because the error for a URL that cannot be parsed is indented too. */
function wantsPretty({ rawUrl, request: { headers } }: HttpContext): boolean {
  const asked = /[?&]pretty=([^&]*)/.exec(rawUrl)?.[1];
  return asked ? /^(1|t|true)$/i.test(asked) : /^(curl|Wget|Mozilla\/5\.0)/.test(headers['user-agent'] ?? '');
}

/** Throws a 406 if the client accepts nothing of the offer. */
export function negotiate(context: HttpContext, offer: Offer): Representation {
  const chosen = choose(context.request.headers.accept, offer);
  if (chosen) return { ...chosen, pretty: chosen.pretty || wantsPretty(context) };
  throw new StatusError(406, 'NotAcceptable', `only the following media types are accepted: ${offer.types.join(', ')}`);
}

/** An error never turns into a 406 or a Table: it is a Status, in JSON unless the client prefers YAML. */
export function negotiateError(context: HttpContext): Representation {
  return { type: choose(context.request.headers.accept, OBJECT)?.type ?? JSON_TYPE, pretty: wantsPretty(context) };
}
