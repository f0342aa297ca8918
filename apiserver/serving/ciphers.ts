import { getCiphers } from 'node:tls';

/** OpenSSL's name for a cipher suite that is named as in Go. Throws if there is no such suite. */
export function openSslCipherName(goName: string): string {
  // The suites of TLS 1.3 name no key exchange, and are spelt the same in both.
  const name = goName.includes('_WITH_')
    ? goName
        .replace(/^TLS_(RSA_WITH_)?|WITH_|CBC_/g, '')
        .replace('AES_', 'AES')
        .replace('POLY1305_SHA256', 'POLY1305')
        .replaceAll('_', '-')
    : goName;
  if (!goName.startsWith('TLS_') || !getCiphers().includes(name.toLowerCase())) {
    throw new Error(`the cipher suite ${goName} is not supported`);
  }
  return name;
}
