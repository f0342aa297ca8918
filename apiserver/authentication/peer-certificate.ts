import { X509Certificate } from 'node:crypto';
import type { DetailedPeerCertificate, TLSSocket } from 'node:tls';
import { certificateBlocks } from '../../apis/codec/pem.js';

const CLIENT_AUTH = '1.3.6.1.5.5.7.3.2';
const ANY_USAGE = '2.5.29.37.0';
const MAX_CHAIN_LENGTH = 8;

export type CaBundle = readonly X509Certificate[];

/** In milliseconds since the epoch. */
interface Period {
  from: number;
  to: number;
}

/** Throws unless the text holds at least one certificate, and all of them parse. */
export function parseCaBundle(pem: string): CaBundle {
  const blocks = certificateBlocks(pem);
  if (!blocks.length) throw new Error('it holds no certificate in PEM form');
  return blocks.map((block) => new X509Certificate(block));
}

/** A connection's client certificate. TLS has proved only that the client holds its key, not that a CA signed it. */
export class PeerCertificate {
  static readonly #bySocket = new WeakMap<TLSSocket, PeerCertificate | null>();

  readonly commonName: string;
  readonly organizations: string[];
  readonly sha256: string;
  /** The leaf, then each one's issuer. */
  readonly #chain: X509Certificate[] = [];
  readonly #trustedPeriods = new WeakMap<CaBundle, Period[]>();

  private constructor(leaf: DetailedPeerCertificate) {
    const subject = leaf.subject as Partial<Record<'CN' | 'O', string | string[]>> | undefined;
    this.commonName = [subject?.CN ?? ''].flat().at(-1) ?? '';
    this.organizations = [subject?.O ?? []].flat();
    this.sha256 = leaf.fingerprint256.replaceAll(':', '').toLowerCase();
    let link: DetailedPeerCertificate | undefined = leaf;
    while (link && this.#chain.length < MAX_CHAIN_LENGTH) {
      this.#chain.push(new X509Certificate(link.raw));
      link = link.issuerCertificate === link ? undefined : link.issuerCertificate;
    }
  }

  static of(socket: TLSSocket): PeerCertificate | undefined {
    let peer = this.#bySocket.get(socket);
    if (peer === undefined) {
      const leaf = socket.getPeerCertificate(true) as DetailedPeerCertificate | null;
      peer = leaf?.raw ? new PeerCertificate(leaf) : null;
      this.#bySocket.set(socket, peer);
    }
    return peer ?? undefined;
  }

  /** Signatures are checked once for each bundle. Expiry is checked on each call, as a connection may outlive it. */
  isTrustedBy(bundle: CaBundle, now: number = Date.now()): boolean {
    let periods = this.#trustedPeriods.get(bundle);
    if (!periods) this.#trustedPeriods.set(bundle, (periods = trustedPeriods(this.#chain, bundle)));
    return periods.some(({ from, to }) => from <= now && now <= to);
  }
}

/** For each chain from the leaf to a CA of the bundle, the period in which all of its certificates are valid. */
function trustedPeriods(chain: readonly X509Certificate[], bundle: CaBundle): Period[] {
  const periods: Period[] = [];
  const path: X509Certificate[] = [];
  for (const certificate of chain) {
    const issued = path.at(-1);
    if (!allowsClientAuth(certificate) || (issued && !isIssuedBy(issued, certificate))) break;
    path.push(certificate);
    for (const root of bundle) {
      const anchors = root.raw.equals(certificate.raw) || (allowsClientAuth(root) && isIssuedBy(certificate, root));
      if (anchors) periods.push(validityOf([...path, root]));
    }
  }
  return periods;
}

function isIssuedBy(certificate: X509Certificate, issuer: X509Certificate): boolean {
  return issuer.ca && certificate.checkIssued(issuer) && certificate.verify(issuer.publicKey);
}

function allowsClientAuth(certificate: X509Certificate): boolean {
  // Despite its name this is the extended key usage, and a certificate without one may be used for anything.
  const usages = certificate.keyUsage as string[] | undefined;
  return !usages || usages.includes(CLIENT_AUTH) || usages.includes(ANY_USAGE);
}

function validityOf(path: readonly X509Certificate[]): Period {
  return {
    from: Math.max(...path.map(({ validFrom }) => Date.parse(validFrom))),
    to: Math.min(...path.map(({ validTo }) => Date.parse(validTo))),
  };
}
