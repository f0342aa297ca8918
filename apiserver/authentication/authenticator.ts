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

/** Identifies the caller by the front proxy's request headers, a client certificate or a token, in that order. */
export class Authenticator {
  readonly #trust: TrustStore;
  readonly #tokens: TokenReviewer;

  constructor(trust: TrustStore, tokens: TokenReviewer) {
    this.#trust = trust;
    this.#tokens = tokens;
  }

  /** A caller with no credentials is anonymous. One whose credentials all fail gets a 401. */
  async authenticate(request: IncomingMessage, signal: AbortSignal): Promise<UserInfo> {
    const peer = PeerCertificate.of(request.socket as TLSSocket);
    const tokens = takeTokens(request);
    if (!peer && tokens.length === 0) return { username: ANONYMOUS, groups: [UNAUTHENTICATED] };
    let user: UserInfo | undefined;
    if (peer) {
      const trust = await this.#trust.current();
      user = proxiedUser(peer, new HeaderLines(request.rawHeaders), trust) ?? certificateUser(peer, trust);
    }
    for (const token of tokens) user ??= await this.#tokens.userOf(token, signal);
    if (!user) throw unauthorized();
    return withAuthenticatedGroup(user);
  }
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
