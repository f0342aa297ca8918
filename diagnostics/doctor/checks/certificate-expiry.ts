import { X509Certificate } from 'node:crypto';
import { certificateBlocks } from '../../../apis/codec/pem.js';
import { timestamp } from '../../../apis/meta/types.js';
import { severity, type Problem } from './finding.js';

/** cert-manager renews a month ahead, so a certificate this close to its expiry has missed its renewal. */
const NOTICE_MS = 14 * 24 * 60 * 60 * 1000;

/** When each certificate of a bundle expires, in epoch milliseconds. Skips those that cannot be parsed, as Go does. */
export function expiriesOf(base64: string): number[] {
  return certificateBlocks(Buffer.from(base64, 'base64').toString()).flatMap((pem) => {
    try {
      return Date.parse(new X509Certificate(pem).validTo);
    } catch {
      return [];
    }
  });
}

export function expiryProblems(subject: string, expiry: number | undefined, cure: string): Problem[] {
  if (expiry === undefined) {
    return [{ status: 'failed', cause: 'invalid', subject, message: 'holds no certificate', cure }];
  }
  const left = expiry - Date.now();
  if (left > NOTICE_MS) return [];
  const message = `${left > 0 ? 'expires' : 'expired'} at ${timestamp(new Date(expiry))}`;
  return [{ status: severity(left <= 0), cause: 'invalid', subject, message, cure }];
}
