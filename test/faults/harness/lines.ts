import type { IncomingMessage } from 'node:http';

/** Hands over each whole line of JSON as it arrives, and resolves when the stream has ended or broken. */
export function readLines(response: IncomingMessage, take: (value: any) => void) {
  let unfinished = '';
  response.setEncoding('utf8').on('data', (text: string) => {
    const lines = (unfinished + text).split('\n');
    unfinished = lines.pop()!;
    for (const line of lines) take(JSON.parse(line));
  });
  return new Promise<void>((resolve) => response.on('error', () => {}).once('close', resolve));
}
