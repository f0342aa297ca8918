import type { Logger } from 'pino';
import { explain, HostFailure } from '../../client/errors.js';
import type { HttpContext } from '../request/context.js';
import type { Middleware } from '../request/middleware.js';
import { isHealthCheck, isReadOnly, knownPrefix } from '../request/request-info.js';

/** Callers choose names, and a URL may be a megabyte long. */
const MAX_TEXT_LENGTH = 512;
const PLAIN_ERRORS = new Set<unknown>([Error, TypeError, RangeError, ReferenceError]);

/** Logs one line for each request, when it ends. */
export function withRequestLog(log: Logger): Middleware {
  return ({ context }, _response, next) => {
    context.onClose(() => logRequest(log, context));
    next();
  };
}

function logRequest(log: Logger, context: HttpContext): void {
  const level = levelOf(context);
  if (!log.isLevelEnabled(level)) return;
  const { info, error } = context;
  const { resource } = info;
  const line: Record<string, unknown> = {
    auditID: context.auditId,
    user: clip(context.user.username),
    impersonator: clip(context.impersonator?.username),
    verb: info.verb,
    group: clip(resource?.group),
    resource: clip(resource?.plural),
    subresource: clip(resource?.subresource),
    namespace: clip(resource?.namespace),
    name: clip(resource?.name),
    path: !resource && knownPrefix(info) ? clip(info.path) : undefined,
    dryRun: info.query.has('dryRun') || undefined,
    code: context.statusCode,
    reason: error?.reason || undefined,
    // The message of a 4xx is not logged, because it can quote the spec that was refused.
    error: error && error.code >= 500 ? error.message : undefined,
    // Which call to the host failed is only logged, and never sent to the client.
    cause: error && error.code >= 500 && error.cause instanceof HostFailure ? explain(error.cause) : undefined,
    stack: error?.code === 500 ? stackOf(error.cause) : undefined,
    ms: Math.round((performance.now() - context.startedAt) * 10) / 10,
  };
  for (const [key, value] of context.annotations ?? []) line[key] = clip(value);
  log[level](line, 'request');
}

function levelOf({ info, statusCode: code, error }: HttpContext): 'debug' | 'info' | 'warn' | 'error' {
  if (error && error.code >= 500) return error.code === 500 ? 'error' : 'warn';
  const routine = isReadOnly(info) && (code < 400 || code === 404 || code === 499 || isHealthCheck(info));
  return routine ? 'debug' : 'info';
}

function clip(text: string | undefined): string | undefined {
  return text?.slice(0, MAX_TEXT_LENGTH) || undefined;
}

/** The stack of an unexpected error. Parsers' and Node's own errors quote their input, so their message is left out. */
export function stackOf(cause: unknown): string | undefined {
  if (!(cause instanceof Error)) return undefined;
  const { name, message, stack = '', code } = cause as NodeJS.ErrnoException;
  if (!code && PLAIN_ERRORS.has(cause.constructor)) return stack;
  const frames = stack.slice(stack.indexOf(message) + message.length).match(/^ {4}at .*/gm) ?? [];
  return [code ? `${name} ${code}` : name, ...frames].join('\n');
}
