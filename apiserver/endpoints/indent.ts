const [QUOTE, BACKSLASH, COMMA, COLON, SPACE, NEWLINE] = [0x22, 0x5c, 0x2c, 0x3a, 0x20, 0x0a];
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5d, 0x7b, 0x7d];

/** Deeper levels are not indented further, so that nesting cannot multiply the size of a response without bound. */
const MAX_INDENT = 64;
const MAX_BYTES_PER_INPUT_BYTE = MAX_INDENT + 3;

/** Indents compact JSON that arrives in chunks. It parses nothing, so numbers keep their spelling. */
export class JsonIndenter {
  #depth = 0;
  #inString = false;
  #escaped = false;
  #justOpened = false;
  #output = Buffer.alloc(0);
  #length = 0;

  indent(chunk: Buffer): Buffer {
    this.#output = Buffer.allocUnsafe(2 * chunk.length + MAX_BYTES_PER_INPUT_BYTE);
    this.#length = 0;
    for (let i = 0; i < chunk.length; i++) {
      if (this.#length + MAX_BYTES_PER_INPUT_BYTE > this.#output.length) {
        this.#output = Buffer.concat([this.#output], 2 * this.#output.length);
      }
      if (this.#inString) this.#takeText(chunk[i] as number);
      else this.#takeSyntax(chunk[i] as number);
    }
    return this.#output.subarray(0, this.#length);
  }

  #takeText(byte: number): void {
    this.#put(byte);
    this.#inString = this.#escaped || byte !== QUOTE;
    this.#escaped = !this.#escaped && byte === BACKSLASH;
  }

  #takeSyntax(byte: number): void {
    const closes = byte === CLOSE_ARRAY || byte === CLOSE_OBJECT;
    if (closes) this.#depth--;
    // An empty array or object stays on one line.
    if (closes !== this.#justOpened) this.#breakLine();
    this.#put(byte);
    this.#justOpened = byte === OPEN_ARRAY || byte === OPEN_OBJECT;
    if (this.#justOpened) this.#depth++;
    else if (byte === COMMA) this.#breakLine();
    else if (byte === COLON) this.#put(SPACE);
    else if (byte === QUOTE) this.#inString = true;
  }

  #breakLine(): void {
    this.#put(NEWLINE);
    for (let left = Math.min(2 * this.#depth, MAX_INDENT); left > 0; left--) this.#put(SPACE);
  }

  #put(byte: number): void {
    this.#output[this.#length++] = byte;
  }
}
