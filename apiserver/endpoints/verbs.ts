import type { DecodedBody, DeleteOptions } from '../../apis/meta/options.js';
import { internalError, objectDetails, qualifiedName, type Status } from '../../apis/meta/status.js';
import type { ObjectMeta, Verb } from '../../apis/meta/types.js';
import type { Item } from '../../registry/generic/item.js';
import type { Resource, Writer } from '../../registry/generic/resource.js';
import type { HttpContext } from '../request/context.js';
import { deleteOptionsFromBody, deleteOptionsFromQuery } from '../request/delete-options.js';
import { parseGetOptions, parseListOptions } from '../request/read-options.js';
import { parsePatchOptions, parseWriteOptions } from '../request/write-options.js';
import { LIST, negotiate, OBJECT } from './negotiation.js';
import { fragmentsOf, type Payload } from './payload.js';
import { decodeObjectBody, decodePatchBody, patchTypeOf, readBody } from './request-body.js';
import { writeResponse } from './respond.js';
import { transformFor, type Transform } from './transform.js';

/** `name` is empty for a collection, and `body` for a read. */
type VerbHandler = (
  context: HttpContext,
  input: { resource: Resource; name: string; body: Buffer; transform: Transform },
) => Promise<{ code: number; payload: Payload }>;

const NO_BODY = Buffer.alloc(0);

const HANDLERS: Record<Exclude<Verb, 'watch'>, VerbHandler> = {
  async get(context, { resource, name, transform }) {
    const item = await resource.reader.get(context, name, parseGetOptions(context.info.query));
    return { code: 200, payload: transform.object(item) };
  },

  async list(context, { resource, transform }) {
    const options = parseListOptions(context.info.query, userAgentOf(context));
    return { code: 200, payload: transform.list(await resource.reader.list(context, options)) };
  },

  async create(context, { resource, body, transform }) {
    const options = parseWriteOptions('CreateOptions', context.info.query, userAgentOf(context));
    const object = firstDocument(context, decodeObjectBody(context.request, body));
    return { code: 201, payload: transform.object(await writerOf(resource).create(context, object, options)) };
  },

  async update(context, { resource, name, body, transform }) {
    const options = parseWriteOptions('UpdateOptions', context.info.query, userAgentOf(context));
    const object = firstDocument(context, decodeObjectBody(context.request, body));
    return { code: 200, payload: transform.object(await writerOf(resource).update(context, name, object, options)) };
  },

  async patch(context, { resource, name, body, transform }) {
    const type = patchTypeOf(context.request);
    const options = parsePatchOptions(type, context.info.query, userAgentOf(context));
    const patch = { ...firstDocument(context, decodePatchBody(context.request, body, type)), type };
    const { item, created } = await writerOf(resource).patch(context, name, patch, options);
    return { code: created ? 201 : 200, payload: transform.object(item) };
  },

  async delete(context, { resource, name, body, transform }) {
    const options = deleteOptionsOf(context, body);
    const { item, gone, answer } = await writerOf(resource).delete(context, name, options);
    return {
      code: !gone && options.orphanDependents === false ? 202 : 200,
      payload: answer === 'object' ? transform.object(item) : fragmentsOf(successStatus(resource, name, item)),
    };
  },

  async deletecollection(context, { resource, body, transform }) {
    const selection = parseListOptions(context.info.query);
    const deleted = await writerOf(resource).deleteCollection(context, selection, deleteOptionsOf(context, body));
    return { code: 200, payload: transform.list(deleted) };
  },
};

export async function serveVerb(
  verb: Exclude<Verb, 'watch'>,
  context: HttpContext,
  resource: Resource,
  name: string,
): Promise<void> {
  const body = verb === 'get' || verb === 'list' ? NO_BODY : await readBody(context.request);
  // Negotiation comes first, so that a request that would get a 406 stores nothing.
  const representation = negotiate(context, verb === 'list' || verb === 'deletecollection' ? LIST : OBJECT);
  const transform = transformFor(resource.info, representation.conversion, context.info.query);
  const result = await HANDLERS[verb](context, { resource, name, body, transform });
  await writeResponse(context, { ...result, representation });
}

function userAgentOf({ request }: HttpContext): string | undefined {
  return request.headers['user-agent'];
}

function writerOf({ writer, info }: Resource): Writer {
  if (!writer) throw internalError(`${qualifiedName(info)} advertises a verb that it cannot serve`);
  return writer;
}

/** Warns if the body has further YAML documents, which are ignored. */
function firstDocument(context: HttpContext, body: DecodedBody): DecodedBody {
  if (body.hasMoreDocuments) {
    context.warn('the body has several YAML documents, and only the first was read; send one object in each request');
  }
  return body;
}

/** The query is read only if there is no body. */
function deleteOptionsOf({ request, info }: HttpContext, body: Buffer): DeleteOptions {
  if (body.length === 0) return deleteOptionsFromQuery(info.query);
  return deleteOptionsFromBody(decodeObjectBody(request, body).value);
}

function successStatus({ info }: Resource, name: string, item: Item): Status {
  const { uid } = JSON.parse(item.metadataJson().toString()) as ObjectMeta;
  const details = { ...objectDetails(info, name), uid };
  return { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Success', details };
}
