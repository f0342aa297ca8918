/** Past this many characters in all, Kubernetes cuts each warning short. */
const FULL_TEXT_BUDGET = 4096;
const SHORT_LENGTH = 256;
/** Half of the 16 KiB of headers that a Node client reads. */
const MAX_HEADER_BYTES = 8192;
const LINE_OVERHEAD = 'Warning: \r\n'.length;

/** The warnings of one response, as the values of its `Warning` headers. */
export class Warnings {
  readonly #seen = new Set<string>();
  readonly #shown: string[] = [];
  #lines: string[] = [];
  #omitted = 0;

  add(warning: string): void {
    // Clients drop a warning that holds a control character.
    const text = warning.replace(/\p{Cc}+/gu, ' ').trim();
    if (!text || this.#seen.has(text)) return;
    this.#seen.add(text);
    const lines = this.#omitted > 0 ? undefined : render([...this.#shown, text]);
    if (lines) {
      this.#shown.push(text);
      this.#lines = lines;
    } else {
      this.#omitted++;
    }
  }

  get lines(): string[] {
    return this.#omitted > 0 ? [...this.#lines, line(`warnings left out: ${this.#omitted}`)] : this.#lines;
  }
}

/** `undefined` if they do not fit even when cut short. */
function render(texts: readonly string[]): string[] | undefined {
  const fitting = (lines: string[]): string[] | undefined =>
    lines.reduce((bytes, { length }) => bytes + length + LINE_OVERHEAD, 0) <= MAX_HEADER_BYTES ? lines : undefined;
  const whole = texts.reduce((sum, { length }) => sum + length, 0) <= FULL_TEXT_BUDGET;
  return (whole ? fitting(texts.map(line)) : undefined) ?? fitting(texts.map(shorten).map(line));
}

function shorten(text: string): string {
  return [...text.slice(0, 2 * SHORT_LENGTH)].slice(0, SHORT_LENGTH).join('');
}

/** Node writes each character of a header as one byte, so the text goes in as its UTF-8 bytes. */
function line(text: string): string {
  return Buffer.from(`299 - "${text.replace(/["\\]/g, '\\$&')}"`).toString('latin1');
}
