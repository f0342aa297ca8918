import type { DecodedBody, DeleteOptions } from '../../apis/meta/options.js';
import type { Verb } from '../../apis/meta/resource-info.js';
import { internalError, objectDetails, qualifiedName, type Status } from '../../apis/meta/status.js';
import type { ObjectMeta } from '../../apis/meta/types.js';
import type { Item } from '../../registry/generic/item.js';
import type { Writer } from '../../registry/generic/resource.js';
import { deleteOptionsFromBody, deleteOptionsFromQuery } from '../request/delete-options.js';
import { parseGetOptions, parseListOptions } from '../request/read-options.js';
import { parsePatchOptions, parseWriteOptions } from '../request/write-options.js';
import type { Call } from './call.js';
import { LIST, negotiate, OBJECT, type Offer } from './negotiation.js';
import { fragmentsOf, type Payload } from './payload.js';
import { decodeObject, decodePatch, patchTypeOf, readBytes } from './request-body.js';
import { send } from './respond.js';
import { formOf, type Form } from './transform.js';

interface Outcome {
  code: number;
  payload: Payload;
}

/** `body` is empty for a read. */
type Action = (call: Call, form: Form, body: Buffer) => Promise<Outcome>;

function writerOf({ resource: { writer, info } }: Call): Writer {
  if (!writer) throw internalError(`${qualifiedName(info)} advertises a verb that it cannot serve`);
  return writer;
}

const get: Action = async ({ resource, context, name, query }, form) => {
  return { code: 200, payload: form.object(await resource.reader.get(context, name, parseGetOptions(query))) };
};

const list: Action = async ({ request, resource, context, query }, form) => {
  const options = parseListOptions(query, request.headers['user-agent']);
  return { code: 200, payload: form.list(await resource.reader.list(context, options)) };
};

const create: Action = async (call, form, body) => {
  const { request, context, query } = call;
  const options = parseWriteOptions('CreateOptions', query, request.headers['user-agent']);
  const item = await writerOf(call).create(context, warnOfMore(call, decodeObject(request, body)), options);
  return { code: 201, payload: form.object(item) };
};

const update: Action = async (call, form, body) => {
  const { request, context, name, query } = call;
  const options = parseWriteOptions('UpdateOptions', query, request.headers['user-agent']);
  const item = await writerOf(call).update(context, name, warnOfMore(call, decodeObject(request, body)), options);
  return { code: 200, payload: form.object(item) };
};

const patch: Action = async (call, form, body) => {
  const { request, context, name, query } = call;
  const type = patchTypeOf(request);
  const options = parsePatchOptions(type, query, request.headers['user-agent']);
  const decoded = { ...warnOfMore(call, decodePatch(request, body, type)), type };
  const { item, created } = await writerOf(call).patch(context, name, decoded, options);
  return { code: created ? 201 : 200, payload: form.object(item) };
};

function warnOfMore({ context }: Call, body: DecodedBody): DecodedBody {
  if (body.hasMoreDocuments) {
    context.warn('the body has several YAML documents, and only the first was read; send one object in each request');
  }
  return body;
}

/** The query counts only if there is no body. */
function deleteOptionsOf({ request, query }: Call, body: Buffer): DeleteOptions {
  return body.length > 0 ? deleteOptionsFromBody(decodeObject(request, body).value) : deleteOptionsFromQuery(query);
}

function successStatus({ resource, name }: Call, item: Item): Status {
  const { uid } = JSON.parse(item.metadataJson().toString()) as ObjectMeta;
  const details = { ...objectDetails(resource.info, name), uid };
  return { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Success', details };
}

const deleteOne: Action = async (call, form, body) => {
  const options = deleteOptionsOf(call, body);
  const { item, gone, answer } = await writerOf(call).delete(call.context, call.name, options);
  return {
    code: !gone && options.orphanDependents === false ? 202 : 200,
    payload: answer === 'object' ? form.object(item) : fragmentsOf(successStatus(call, item)),
  };
};

const deleteCollection: Action = async (call, form, body) => {
  const selection = parseListOptions(call.query);
  const deleted = await writerOf(call).deleteCollection(call.context, selection, deleteOptionsOf(call, body));
  return { code: 200, payload: form.list(deleted) };
};

const NO_BODY = Buffer.alloc(0);

const ACTIONS: Record<Exclude<Verb, 'watch'>, { action: Action; offer: Offer; hasBody?: true }> = {
  get: { action: get, offer: OBJECT },
  list: { action: list, offer: LIST },
  create: { action: create, offer: OBJECT, hasBody: true },
  update: { action: update, offer: OBJECT, hasBody: true },
  patch: { action: patch, offer: OBJECT, hasBody: true },
  delete: { action: deleteOne, offer: OBJECT, hasBody: true },
  deletecollection: { action: deleteCollection, offer: LIST, hasBody: true },
};

/** The form of the answer is settled first, so that nothing is written for a request that cannot be answered. */
export async function serveVerb(verb: Exclude<Verb, 'watch'>, call: Call): Promise<void> {
  const { action, offer, hasBody } = ACTIONS[verb];
  const body = hasBody ? await readBytes(call.request) : NO_BODY;
  const representation = negotiate(call.request, offer);
  const form = formOf(call.resource.info, representation.conversion, call.query);
  const outcome = await action(call, form, body);
  await send(call.response, { ...outcome, representation }, call.context.signal);
}
