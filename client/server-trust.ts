/** Verifies a server's certificate by Go's rules, so that we trust the servers that Kubernetes and kubectl trust. */
import { X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { createSecureContext, type ConnectionOptions, type PeerCertificate } from 'node:tls';
import { certificateBlocks } from '../apis/codec/pem.js';

/** Certificates and keys are PEM. Without `ca`, Node's own roots are trusted. */
export interface TlsIdentity {
  ca?: string;
  cert?: string;
  key?: string;
  /** The name that the server's certificate must carry, if that is not the host of its URL. */
  servername?: string;
  rejectUnauthorized?: boolean;
}

/** Any certificate of `ca` is a trust anchor, root or not. Throws if `ca` holds none. */
export function tlsOptionsFor({ ca, cert, key, ...checks }: TlsIdentity): ConnectionOptions {
  // One by one, since Node reads a bundle only up to its first damaged block, and Go skips that block.
  const anchors = ca ? certificateBlocks(ca) : undefined;
  if (anchors?.length === 0 && checks.rejectUnauthorized !== false) {
    throw new Error('the CA bundle holds no certificate in PEM form');
  }
  // Given the certificates themselves, an agent parses them for each connection and hashes them for each request.
  const secureContext = createSecureContext({ ca: anchors, cert, key, allowPartialTrustChain: Boolean(anchors) });
  return { ...checks, secureContext, checkServerIdentity };
}

/** Only a subject alternative name counts. Node's own check also takes the common name, and wildcards such as `a*`. */
function checkServerIdentity(host: string, { raw }: PeerCertificate): Error | undefined {
  const certificate = new X509Certificate(raw);
  const matched = isIP(host)
    ? certificate.checkIP(host)
    : certificate.checkHost(host.replace(/\.$/, ''), { subject: 'never', partialWildcards: false });
  if (matched) return undefined;
  const names = certificate.subjectAltName;
  return new Error(
    names
      ? `the certificate is not valid for ${host}: its subject alternative names (SANs) are ${names}`
      : `the certificate is not valid for ${host}: it has no subject alternative names (SANs), and a Common Name does not count`,
  );
}
