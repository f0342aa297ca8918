import type { IncomingMessage } from 'node:http';
import type { TLSSocket } from 'node:tls';
import { unauthorized } from '../../apis/meta/status.js';
import type { UserInfo } from '../../apis/meta/types.js';
import { HeaderLines } from './header-lines.js';
import { PeerCertificate } from './peer-certificate.js';
import { takeTokens, type TokenReviewer } from './tokens.js';
import type { TrustStore } from './trust-store.js';
import type { Trust } from './trust.js';
import { ANONYMOUS, UNAUTHENTICATED, withAuthenticatedGroup } from './users.js';

/** A caller with no credentials is anonymous. One whose credentials all fail gets a 401. */
export type Authenticator = (request: IncomingMessage, signal: AbortSignal) => Promise<Caller>;

interface Caller {
  user: UserInfo;
  /** The front proxy named the user. */
  proxied?: boolean;
}

/** Identifies the caller by the front proxy's request headers, a client certificate or a token, in that order. */
export function delegatedAuthenticator(trustStore: TrustStore, reviewToken: TokenReviewer): Authenticator {
  return async (request, signal) => {
    const peer = PeerCertificate.of(request.socket as TLSSocket);
    const tokens = takeTokens(request);
    if (!peer && tokens.length === 0) return { user: { username: ANONYMOUS, groups: [UNAUTHENTICATED] } };
    let user: UserInfo | undefined;
    if (peer) {
      const trust = await trustStore.current();
      user = proxiedUser(peer, new HeaderLines(request.rawHeaders), trust);
      if (user) return { user: withAuthenticatedGroup(user), proxied: true };
      user = certificateUser(peer, trust);
    }
    for (const token of tokens) user ??= await reviewToken(token, signal);
    if (!user) throw unauthorized();
    return { user: withAuthenticatedGroup(user) };
  };
}

function proxiedUser(peer: PeerCertificate, headers: HeaderLines, trust: Trust): UserInfo | undefined {
  const { requestheaderClientCa: ca, requestheaderAllowedNames: names } = trust;
  const username = headers.first(trust.requestheaderUsernameHeaders ?? []);
  if (!username || !ca || !names || !peer.isTrustedBy(ca)) return undefined;
  if (names.length > 0 && !names.includes(peer.commonName)) return undefined;
  return {
    username,
    uid: headers.first(trust.requestheaderUidHeaders ?? []),
    groups: (trust.requestheaderGroupHeaders ?? []).flatMap((name) => headers.all(name)).filter(Boolean),
    extra: headers.extras(trust.requestheaderExtraHeadersPrefix ?? []),
  };
}

function certificateUser(peer: PeerCertificate, { clientCa }: Trust): UserInfo | undefined {
  if (!clientCa || !peer.commonName || !peer.isTrustedBy(clientCa)) return undefined;
  const extra = { 'authentication.kubernetes.io/credential-id': [`X509SHA256=${peer.sha256}`] };
  return { username: peer.commonName, groups: peer.organizations, extra };
}
