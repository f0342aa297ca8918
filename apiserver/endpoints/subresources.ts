import { flowOf } from '../../apis/flowcontrol/fair-queue.js';
import { takeTurn } from '../../apis/flowcontrol/turns.js';
import type { Resource, SubresourceCall } from '../../registry/generic/resource.js';
import type { HttpContext } from '../request/context.js';
import { methodNotAllowed, unknownPath } from '../request/errors.js';
import type { RequestedResource } from '../request/request-info.js';
import { parseWriteOptions } from '../request/write-options.js';
import { negotiate, OBJECT } from './negotiation.js';
import { objectBody, readBody } from './request-body.js';
import { writeResponse } from './respond.js';
import { transformFor } from './transform.js';

const EMPTY_OBJECT = { bytes: Buffer.from('{}'), format: 'json' } as const;

export async function serveSubresource(
  context: HttpContext,
  { info, writer }: Resource,
  { name, subresource }: RequestedResource,
): Promise<void> {
  const served = info.subresources?.find((one) => one.name === subresource);
  if (!served || !writer) throw unknownPath();
  const verb = served.verbs.find((one) => one === context.info.verb);
  if (!verb) throw methodNotAllowed(context.method, `the subresource ${subresource}`);

  const post = verb === 'create' ? await readPost(context) : undefined;
  await takeTurn(flowOf(context.user));
  const representation = negotiate(context, OBJECT);
  const transform = transformFor(served, representation.conversion, context.info.query);
  const { item } = await writer.write(context, { verb: 'subresource', name, subresource, post });
  await writeResponse(context, { code: 200, payload: transform.object(item), representation });
}

async function readPost(context: HttpContext): Promise<SubresourceCall['post']> {
  const { request, info } = context;
  const bytes = await readBody(context);
  const options = parseWriteOptions('CreateOptions', info.query, request.headers['user-agent']);
  return { body: bytes.length ? objectBody(request, bytes) : EMPTY_OBJECT, options };
}
