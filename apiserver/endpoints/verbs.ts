import { decodeBody } from '../../apis/codec/body.js';
import { flowOf } from '../../apis/flowcontrol/fair-queue.js';
import { takeTurn } from '../../apis/flowcontrol/turns.js';
import type { DeleteOptions } from '../../apis/meta/options.js';
import { internalError, objectDetails, qualifiedName, tooLarge, type Status } from '../../apis/meta/status.js';
import type { Verb } from '../../apis/meta/types.js';
import { isHeavyText } from '../../registry/generic/heavy.js';
import type { Item } from '../../registry/generic/item.js';
import type { Resource, WriteCall, Writer } from '../../registry/generic/resource.js';
import type { HttpContext } from '../request/context.js';
import { deleteOptionsFromBody, deleteOptionsFromQuery } from '../request/delete-options.js';
import { parseGetOptions, parseListOptions } from '../request/read-options.js';
import { parsePatchOptions, parseWriteOptions } from '../request/write-options.js';
import { LIST, negotiate, OBJECT } from './negotiation.js';
import { payloadOf, type Payload } from './payload.js';
import { objectBody, patchBody, patchTypeOf, readBody } from './request-body.js';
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
    const options = parseListOptions(context.info.query, userAgentOf(context), resource.info.selectableFields);
    return { code: 200, payload: transform.list(await resource.reader.list(context, options)) };
  },

  async create(context, { resource, body, transform }) {
    const options = parseWriteOptions('CreateOptions', context.info.query, userAgentOf(context));
    return write(context, resource, transform, { verb: 'create', body: objectBody(context.request, body), options });
  },

  async update(context, { resource, name, body, transform }) {
    const options = parseWriteOptions('UpdateOptions', context.info.query, userAgentOf(context));
    const call = { verb: 'update', name, body: objectBody(context.request, body), options } as const;
    return write(context, resource, transform, call);
  },

  async patch(context, { resource, name, body, transform }) {
    const type = patchTypeOf(context.request);
    const options = parsePatchOptions(type, context.info.query, userAgentOf(context));
    const call = { verb: 'patch', name, type, body: patchBody(context.request, body, type), options } as const;
    return write(context, resource, transform, call);
  },

  async delete(context, { resource, name, body, transform }) {
    const options = deleteOptionsOf(context, body);
    const { item, gone, answer } = await writerOf(resource).write(context, { verb: 'delete', name, options });
    return {
      code: !gone && options.orphanDependents === false ? 202 : 200,
      payload: answer === 'object' ? transform.object(item) : payloadOf(successStatus(resource, name, item)),
    };
  },

  async deletecollection(context, { resource, body, transform }) {
    const selection = parseListOptions(context.info.query, '', resource.info.selectableFields);
    const deleted = await resource.writer?.deleteCollection?.(context, selection, deleteOptionsOf(context, body));
    if (!deleted) throw cannotServe(resource);
    return { code: 200, payload: transform.list(deleted) };
  },
};

export async function serveVerb(
  verb: Exclude<Verb, 'watch'>,
  context: HttpContext,
  resource: Resource,
  name: string,
): Promise<void> {
  const body = verb === 'get' || verb === 'list' ? NO_BODY : await readBody(context);
  await takeTurn(flowOf(context.user));
  // Negotiation comes first, so that a request that would get a 406 stores nothing.
  const representation = negotiate(context, verb === 'list' || verb === 'deletecollection' ? LIST : OBJECT);
  const transform = transformFor(resource.info, representation.conversion, context.info.query);
  const result = await HANDLERS[verb](context, { resource, name, body, transform });
  await writeResponse(context, { ...result, representation });
}

function userAgentOf({ request }: HttpContext): string | undefined {
  return request.headers['user-agent'];
}

function writerOf(resource: Resource): Writer {
  if (!resource.writer) throw cannotServe(resource);
  return resource.writer;
}

function cannotServe({ info }: Resource): Error {
  return internalError(`${qualifiedName(info)} advertises a verb that it cannot serve`);
}

async function write(
  context: HttpContext,
  resource: Resource,
  transform: Transform,
  call: WriteCall,
): ReturnType<VerbHandler> {
  const { item, created } = await writerOf(resource).write(context, call);
  return { code: created ? 201 : 200, payload: transform.object(item) };
}

/** The query is read only if there is no body. */
function deleteOptionsOf({ request, info }: HttpContext, body: Buffer): DeleteOptions {
  if (body.length === 0) return deleteOptionsFromQuery(info.query);
  const { format, charset } = objectBody(request, body);
  if (isHeavyText(body)) throw tooLarge('the body of a delete holds far more than DeleteOptions can');
  return deleteOptionsFromBody(decodeBody(body, format, charset).value);
}

function successStatus({ info }: Resource, name: string, item: Item): Status {
  const { uid } = item.identity();
  const details = { ...objectDetails(info, name), uid };
  return { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Success', details };
}
