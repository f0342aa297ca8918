import type { Logger } from 'pino';
import { HostFailure } from '../../client/errors.js';
import { explain } from '../../client/unavailable.js';
import type { Call } from '../request/context.js';
import { isReadOnly } from '../request/request-info.js';
import { endpointOf, isHealthPath } from './endpoint.js';

/** Callers choose names, and a URL may be a megabyte long. */
const MAX_TEXT_LENGTH = 512;
const PLAIN_ERRORS = new Set<unknown>([Error, TypeError, RangeError, ReferenceError]);

/** Writes the one line of a request that has ended. */
export function logRequest(log: Logger, call: Call): void {
  const level = levelOf(call);
  if (!log.isLevelEnabled(level)) return;
  const { info, error } = call;
  const resource = info?.resource;
  const line: Record<string, unknown> = {
    auditID: call.auditId,
    user: clip(call.user?.username),
    impersonator: clip(call.impersonator?.username),
    verb: info?.verb ?? call.request.method.toLowerCase(),
    group: clip(resource?.group),
    resource: clip(resource?.plural),
    subresource: clip(resource?.subresource),
    namespace: clip(resource?.namespace),
    name: clip(resource?.name),
    path: info && !resource && endpointOf(info.path) ? clip(info.path) : undefined,
    dryRun: info?.query.has('dryRun') || undefined,
    code: call.code,
    reason: error?.reason || undefined,
    // The message of a refusal can quote the spec that was refused.
    error: error && error.code >= 500 ? error.message : undefined,
    // The caller was not told which call to the host failed.
    cause: error && error.code >= 500 && error.cause instanceof HostFailure ? explain(error.cause) : undefined,
    stack: error?.code === 500 ? stackOf(error.cause) : undefined,
    ms: Math.round((performance.now() - call.startedAt) * 10) / 10,
  };
  for (const [key, value] of call.annotations ?? []) line[key] = clip(value);
  log[level](line, 'request');
}

function levelOf({ info, code, error }: Call): 'debug' | 'info' | 'warn' | 'error' {
  if (error && error.code >= 500) return error.code === 500 ? 'error' : 'warn';
  if (!info) return 'info';
  const routine = isReadOnly(info) && (code < 400 || code === 404 || code === 499 || isHealthPath(info.path));
  return routine ? 'debug' : 'info';
}

function clip(text: string | undefined): string | undefined {
  return text?.slice(0, MAX_TEXT_LENGTH) || undefined;
}

/** Where an unexpected error came from. Parsers and Node's own errors quote their input, so their words are left out. */
function stackOf(cause: unknown): string | undefined {
  if (!(cause instanceof Error)) return undefined;
  const { name, message, stack = '', code } = cause as NodeJS.ErrnoException;
  if (!code && PLAIN_ERRORS.has(cause.constructor)) return stack;
  const frames = stack.slice(stack.indexOf(message) + message.length).match(/^ {4}at .*/gm) ?? [];
  return [code ? `${name} ${code}` : name, ...frames].join('\n');
}
