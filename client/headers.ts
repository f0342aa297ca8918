import type { IncomingMessage } from 'node:http';

/** `299 - "text"`. A proxy may join several with commas. */
const WARNING = /\b299 \S+ "((?:[^"\\]|\\.)*)"/g;

export function warningsOf({ headers }: Pick<IncomingMessage, 'headers'>): string[] {
  // Node reads each byte of a header as one character, and the text is UTF-8.
  const text = Buffer.from(headers.warning ?? '', 'latin1').toString();
  return [...text.matchAll(WARNING)].map(([, quoted = '']) => quoted.replace(/\\(.)/g, '$1'));
}

/** In seconds, the only form that Kubernetes sends. */
export function retryAfterOf({ headers }: Pick<IncomingMessage, 'headers'>): number | undefined {
  const text = headers['retry-after'] ?? '';
  return /^\d+$/.test(text) ? Number(text) : undefined;
}
