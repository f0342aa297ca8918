const ELLIPSIS = '...';
/** The most that one UTF-16 unit takes in JSON: `\u0000`. */
const MAX_BYTES_PER_UNIT = 6;

/** The text, or as much of its start as takes `maxBytes` in a JSON answer together with `...`. */
export function shorten(text: string, maxBytes: number): string {
  if (text.length * MAX_BYTES_PER_UNIT <= maxBytes) return text;
  if (text.length <= maxBytes && jsonBytes(text) <= maxBytes) return text;
  const room = maxBytes - ELLIPSIS.length;
  let kept = text.slice(0, room);
  for (let bytes = jsonBytes(kept); bytes > room; bytes = jsonBytes(kept)) {
    kept = kept.slice(0, Math.floor((kept.length * room) / bytes));
  }
  // `join` makes a copy. With `+`, the result would keep the whole text in memory.
  return [kept.replace(/[\ud800-\udbff]$/, ''), ELLIPSIS].join('');
}

/** The size of a text in a JSON answer, without its quotes. */
export function jsonBytes(text: string): number {
  return Buffer.byteLength(JSON.stringify(text)) - 2;
}
