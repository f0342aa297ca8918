import { createPrivateKey, X509Certificate } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createSecureContext } from 'node:tls';
import type { Logger } from 'pino';
import { messageOf } from '../../apis/meta/status.js';
import type { KeyPair } from './issue-certificates.js';
import { readTexts, reloadOnChange } from './reloaded-files.js';

/** The server's TLS certificate, reloaded when its files change. */
export class ServingCertificate {
  readonly #files: readonly string[];
  readonly #listeners: (() => void)[] = [];
  #pair: KeyPair;

  private constructor(pair: KeyPair, files: readonly string[]) {
    this.#pair = pair;
    this.#files = files;
  }

  static async fromFiles(certFile: string, keyFile: string): Promise<ServingCertificate> {
    const files = [certFile, keyFile];
    try {
      return new ServingCertificate(checkedPair(await readTexts(files)), files);
    } catch (cause) {
      throw new Error(`cannot serve with ${certFile} and ${keyFile}: ${messageOf(cause)}`, { cause });
    }
  }

  /** Reads the pair in `folder`, or generates and stores one. With no folder, it is kept only in memory. */
  static async selfSigned(folder: string, bindAddress: string): Promise<ServingCertificate> {
    const [certFile, keyFile] = [join(folder, 'apiserver.crt'), join(folder, 'apiserver.key')];
    if (folder && (existsSync(certFile) || existsSync(keyFile))) return this.fromFiles(certFile, keyFile);
    const { selfSignedServing } = await import('./issue-certificates.js');
    const bound = ['0.0.0.0', '::'].includes(bindAddress) ? [] : [bindAddress];
    const pair = await selfSignedServing([...new Set(['localhost', '127.0.0.1', ...bound])]);
    if (!folder) return new ServingCertificate(pair, []);
    try {
      await mkdir(folder, { recursive: true });
      await writeFile(keyFile, pair.key, { mode: 0o600 });
      await writeFile(certFile, pair.cert);
    } catch (cause) {
      throw new Error(`cannot keep a self-signed certificate in --cert-dir: ${messageOf(cause)}`, { cause });
    }
    return new ServingCertificate(pair, [certFile, keyFile]);
  }

  get pair(): KeyPair {
    return this.#pair;
  }

  onChange(listener: () => void): void {
    this.#listeners.push(listener);
  }

  keepCurrent(log: Logger, signal: AbortSignal): void {
    const renew = (texts: string[]): void => {
      this.#pair = checkedPair(texts);
      for (const listener of this.#listeners) listener();
    };
    if (this.#files.length > 0) reloadOnChange(this.#files, [this.#pair.cert, this.#pair.key], renew, { log, signal });
  }
}

function checkedPair([cert = '', key = '']: string[]): KeyPair {
  if (!cert.includes('-----BEGIN CERTIFICATE-----')) throw new Error('the certificate is not in PEM form');
  if (!key.includes('PRIVATE KEY-----')) throw new Error('the key is not in PEM form');
  // A secure context alone would accept an RSA key beside an ECDSA certificate.
  if (!new X509Certificate(cert).checkPrivateKey(createPrivateKey(key))) {
    throw new Error('the key does not match the certificate');
  }
  createSecureContext({ cert, key, ca: [] });
  return { cert, key };
}
