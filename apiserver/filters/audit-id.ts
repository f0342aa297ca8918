import { randomUUID } from 'node:crypto';
import type { Middleware } from '../request/middleware.js';

/** The ID goes into log lines and into the headers of our own writes, so it must be short, printable ASCII. */
const VALID_ID = /^[ -~]{1,128}$/;

/** Keeps the caller's audit ID, or makes one. It ties a response to its log line, and to kube-apiserver's audit log. */
export const withAuditId: Middleware = ({ context }, response, next) => {
  const given = context.request.headers['audit-id'];
  context.auditId = typeof given === 'string' && VALID_ID.test(given) ? given : randomUUID();
  response.setHeader('Audit-Id', context.auditId);
  next();
};
