import { describeFieldError } from '../../apis/meta/field-errors.js';
import type { StatusError } from '../../apis/meta/status.js';
import { pathInMessage, pathOf } from './field-paths.js';
import type { Manifest } from './manifests.js';
import type { Finding } from './report.js';

const UNKNOWN_FIELD = /unknown field ("(?:[^"\\]|\\.)*")/g;

/** A finding for each cause of the server's refusal, at the field that it speaks of. */
export function findingsOf(manifest: Manifest, { code, reason, message, details }: StatusError): Finding[] {
  const refusal = (text: string, path = pathInMessage(manifest.value, text)): Finding => ({
    ...manifest.finding('error', text, path),
    code,
    reason,
  });
  if (details?.causes?.length) {
    return details.causes.map((cause) => ({
      ...refusal(describeFieldError(cause)),
      reason: cause.reason ?? reason,
      field: cause.field,
    }));
  }
  if (code === 409) return [refusal(message, ['metadata', 'name'])];
  if (!message.includes('strict decoding error')) return [refusal(message)];
  return Array.from(message.matchAll(UNKNOWN_FIELD), ([text, quoted = '""']) =>
    refusal(text, pathOf(manifest.value, JSON.parse(quoted) as string)),
  );
}
