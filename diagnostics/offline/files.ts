import fs from 'node:fs';
import path from 'node:path';
import { getSystemErrorMap } from 'node:util';

export const STANDARD_INPUT = '-';

const EXTENSIONS = ['.json', '.yaml', '.yml'];
/** Parsing takes up to a hundred times a file's size in memory. */
const MAX_FILE_BYTES = 32 * 1024 * 1024;

export interface InputFile {
  /** For messages. */
  name: string;
  /** It was found in a folder, and not named by the user. */
  found: boolean;
  /** An Error if it is too large. */
  bytes: Buffer | Error;
}

/** The files that the paths name, each once. A folder stands for the JSON and YAML files in it and below it. */
export async function* readFiles(paths: readonly string[]): AsyncGenerator<InputFile> {
  const visited = new Set<string>();

  async function* visit(name: string, found: boolean): AsyncGenerator<InputFile> {
    // A link that leads nowhere is no manifest, unless it is named like one.
    const stats = fs.statSync(name, { throwIfNoEntry: !found || hasExtension(name) });
    if (!stats || (found && !stats.isDirectory() && !(stats.isFile() && hasExtension(name)))) return;
    const identity = `${stats.dev} ${stats.ino}`;
    if (visited.has(identity)) return;
    visited.add(identity);
    if (stats.isFile()) {
      yield { name, found, bytes: stats.size > MAX_FILE_BYTES ? tooLarge() : fs.readFileSync(name) };
    } else if (stats.isDirectory()) {
      const entries = fs.readdirSync(name).filter((entry) => !entry.startsWith('.') && entry !== 'node_modules');
      for (const entry of entries.sort()) yield* visit(path.join(name, entry), true);
    } else {
      // A pipe, as the shell's <(command) gives.
      yield { name, found, bytes: await readStream(fs.createReadStream(name)) };
    }
  }

  for (const name of paths) {
    try {
      if (name === STANDARD_INPUT) yield { name: 'stdin', found: false, bytes: await readStream(process.stdin) };
      else yield* visit(name, false);
    } catch (cause) {
      const { errno = 0, path: failed = name } = cause as NodeJS.ErrnoException;
      const [, why] = (errno < 0 && getSystemErrorMap().get(errno)) || [];
      throw why ? new Error(`cannot read ${failed}: ${why}`, { cause }) : cause;
    }
  }
}

function hasExtension(name: string): boolean {
  return EXTENSIONS.includes(path.extname(name).toLowerCase());
}

async function readStream(stream: AsyncIterable<Buffer>): Promise<Buffer | Error> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    if ((size += chunk.length) > MAX_FILE_BYTES) return tooLarge();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function tooLarge(): Error {
  return new Error(`the file is larger than ${MAX_FILE_BYTES / 2 ** 20} MiB; split it`);
}
