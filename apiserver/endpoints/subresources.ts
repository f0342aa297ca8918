import { flowOf } from '../../apis/flowcontrol/fair-queue.js';
import { takeTurn } from '../../apis/flowcontrol/turns.js';
import { STATUS_SUBRESOURCE } from '../../apis/meta/types.js';
import type { Resource, SubresourceWrite } from '../../registry/generic/resource.js';
import type { HttpContext } from '../request/context.js';
import { methodNotAllowed, unknownPath } from '../request/errors.js';
import type { RequestedResource } from '../request/request-info.js';
import { parsePatchOptions, parseWriteOptions } from '../request/write-options.js';
import { negotiate, OBJECT } from './negotiation.js';
import { objectBody, patchBody, patchTypeOf, readBody } from './request-body.js';
import { writeResponse } from './respond.js';
import { transformFor } from './transform.js';
import { serveVerb } from './verbs.js';

const EMPTY_OBJECT = { bytes: Buffer.from('{}'), format: 'json' } as const;

export async function serveSubresource(
  context: HttpContext,
  resource: Resource,
  { name, subresource }: RequestedResource,
): Promise<void> {
  const { info, writer } = resource;
  const served = info.subresources?.find((one) => one.name === subresource);
  if (!served || !writer) throw unknownPath();
  const verb = served.verbs.find((one) => one === context.info.verb);
  if (!verb) throw methodNotAllowed(context.method, `the subresource ${subresource}`);
  if (subresource === STATUS_SUBRESOURCE) return serveVerb('get', context, resource, name);

  const write = verb === 'get' ? undefined : await readWrite(context, verb);
  await takeTurn(flowOf(context.user));
  const representation = negotiate(context, OBJECT);
  const transform = transformFor(served, representation.conversion, context.info.query);
  const { item } = await writer.write(context, { verb: 'subresource', name, subresource, write });
  await writeResponse(context, { code: 200, payload: transform.object(item), representation });
}

async function readWrite(context: HttpContext, verb: SubresourceWrite['verb']): Promise<SubresourceWrite> {
  const { request, info } = context;
  const bytes = await readBody(context);
  const userAgent = request.headers['user-agent'];
  if (verb === 'patch') {
    const type = patchTypeOf(request);
    return {
      verb,
      type,
      body: patchBody(request, bytes, type),
      options: parsePatchOptions(type, info.query, userAgent),
    };
  }
  const options = parseWriteOptions(verb === 'create' ? 'CreateOptions' : 'UpdateOptions', info.query, userAgent);
  return { verb, body: verb === 'create' && bytes.length === 0 ? EMPTY_OBJECT : objectBody(request, bytes), options };
}
