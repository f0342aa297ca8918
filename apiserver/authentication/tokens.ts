import { createHash } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { unauthorized } from '../../apis/meta/status.js';
import type { UserInfo } from '../../apis/meta/types.js';
import type { HostClient } from '../../client/client.js';
import { Reviews } from '../../client/reviews.js';

export const TOKEN_PROTOCOL_PREFIX = 'base64url.bearer.authorization.k8s.io.';

interface TokenReviewStatus {
  authenticated?: boolean;
  user?: Partial<UserInfo>;
  error?: string;
}

export type TokenReviewer = (token: string, signal: AbortSignal) => Promise<UserInfo | undefined>;

/** Asks the host whose token it is, by TokenReview. */
export function tokenReviewer(host: HostClient, ttlMs: number): TokenReviewer {
  const reviews = new Reviews<TokenReviewStatus>(host, {
    apiVersion: 'authentication.k8s.io/v1',
    kind: 'TokenReview',
    purpose: 'check the token',
    // An error may be a brief failure of the host's own authenticator, so it is not cached.
    ttlMs: ({ error }) => (error ? 0 : ttlMs),
  });
  return async (token, signal) => {
    const key = createHash('sha256').update(token).digest('base64');
    const { authenticated, user } = await reviews.ask(key, { token }, signal);
    if (authenticated !== true || !user?.username) return undefined;
    return { username: user.username, uid: user.uid, groups: user.groups ?? [], extra: user.extra };
  };
}

/** The request's tokens, in the order to try them. They are removed from its headers, so nothing can leak them. */
export function takeTokens({ headers }: IncomingMessage): string[] {
  const tokens: string[] = [];
  if (headers.authorization !== undefined) {
    const token = /^bearer +(\S+)/i.exec(headers.authorization)?.[1];
    if (token) tokens.push(token);
    delete headers.authorization;
  }
  // A browser cannot set headers on a WebSocket, so it offers its token as a subprotocol.
  const offered = headers['sec-websocket-protocol'];
  if (offered?.includes(TOKEN_PROTOCOL_PREFIX) && headers.upgrade?.toLowerCase() === 'websocket') {
    const protocols = offered.split(',').map((protocol) => protocol.trim());
    const others = protocols.filter((protocol) => !protocol.startsWith(TOKEN_PROTOCOL_PREFIX));
    const [bearer = '', ...surplus] = protocols.filter((protocol) => protocol.startsWith(TOKEN_PROTOCOL_PREFIX));
    const encoded = bearer.slice(TOKEN_PROTOCOL_PREFIX.length);
    // The handshake must name a protocol in its answer, so the token cannot be the only one.
    if (others.length === 0 || surplus.length > 0 || !/^[\w-]+$/.test(encoded)) throw unauthorized();
    tokens.push(Buffer.from(encoded, 'base64url').toString());
    headers['sec-websocket-protocol'] = others.join(', ');
  }
  return tokens;
}
