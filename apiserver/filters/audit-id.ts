import { randomUUID } from 'node:crypto';
import type { Middleware } from '../request/middleware.js';

const VALID_ID = /^[ -~]{1,128}$/;

/** Keeps the caller's audit ID, or makes one. It ties a response to its log line, and to kube-apiserver's audit log. */
export const withAuditId: Middleware = ({ context }, response, next) => {
  const given = context.request.headers['audit-id'];
  context.auditId = typeof given === 'string' && VALID_ID.test(given) ? given : randomUUID();
  response.setHeader('Audit-Id', context.auditId);
  next();
};
