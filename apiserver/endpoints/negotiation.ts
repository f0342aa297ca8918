import type { IncomingMessage } from 'node:http';
import { notAcceptable } from '../request/errors.js';
import { covers, parseAccept, type MediaType } from './media-type.js';

export const JSON_TYPE = 'application/json';
export const YAML_TYPE = 'application/yaml';

/** Another kind, which a caller asks for in place of the resource's own. */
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

function serve(clause: MediaType, offer: Offer): Representation | undefined {
  const type = offer.types.find((offered) => covers(clause, offered));
  const { parameters } = clause;
  if (type === undefined || (parameters.get('stream') || 'watch') !== 'watch') return undefined;
  const pretty = parameters.get('pretty') === '1';
  const [group, version, kind] = [parameters.get('g'), parameters.get('v'), parameters.get('as')];
  if ((group ?? version ?? kind) === undefined) return { type, pretty };
  const conversion = offer.conversions.find((to) => to.group === group && to.version === version && to.kind === kind);
  return conversion && { type, pretty, conversion };
}

/** The best representation that both sides know, if there is one. */
export function choose(accept: string | undefined, offer: Offer): Representation | undefined {
  for (const clause of parseAccept(accept)) {
    const representation = serve(clause, offer);
    if (representation) return representation;
  }
  return undefined;
}

/** Reads the URL itself, since an error may be written before the request has been parsed. */
function wantsPretty({ url = '', headers }: IncomingMessage): boolean {
  const asked = /[?&]pretty=([^&]*)/.exec(url)?.[1];
  return asked ? /^(1|t|true)$/i.test(asked) : /^(curl|Wget|Mozilla\/5\.0)/.test(headers['user-agent'] ?? '');
}

/** Throws a 406 if the caller accepts nothing of the offer. */
export function negotiate(request: IncomingMessage, offer: Offer): Representation {
  const chosen = choose(request.headers.accept, offer);
  if (!chosen) throw notAcceptable(offer.types);
  return { ...chosen, pretty: chosen.pretty || wantsPretty(request) };
}

/** An error keeps its own code whatever the caller accepts, and is never converted. */
export function negotiateError(request: IncomingMessage): Representation {
  return { type: choose(request.headers.accept, OBJECT)?.type ?? JSON_TYPE, pretty: wantsPretty(request) };
}
