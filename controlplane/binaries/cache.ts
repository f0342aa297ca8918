import fs from 'node:fs';
import path from 'node:path';
import { waitForLock } from '../system/lock.js';
import { executableIn, type Source, type Tool } from './source.js';

/** Marks a finished install. A conda environment records its own path, so it cannot be renamed into place instead. */
const COMPLETE = '.complete';

/** Installed programs, a folder per source. An install that was interrupted is never used, and is done again. */
export class BinaryCache {
  readonly #root: string;
  readonly #report: (step: string) => void;

  constructor(root: string, report: (step: string) => void) {
    this.#root = root;
    this.#report = report;
  }

  find(source: Source, tool: Tool): string | undefined {
    const folder = path.join(this.#root, source.id);
    return fs.existsSync(path.join(folder, COMPLETE)) ? executableIn([path.join(folder, 'bin')], tool) : undefined;
  }

  async install(source: Source): Promise<void> {
    const folder = path.join(this.#root, source.id);
    const release = await waitForLock(`${folder}.lock`, (pid) =>
      this.#report(`Waiting for process ${pid}, which is installing the same programs`),
    );
    try {
      if (!source.tools.every((tool) => this.find(source, tool))) await this.#replace(source, folder);
    } finally {
      release();
    }
  }

  async #replace(source: Source, folder: string): Promise<void> {
    const remove = (): void => fs.rmSync(folder, { recursive: true, force: true });
    remove();
    try {
      await source.install(folder, this.#report);
      const missing = source.tools.filter((tool) => !executableIn([path.join(folder, 'bin')], tool));
      if (missing.length > 0) throw new Error(`it did not bring ${missing.join(', ')}`);
    } catch (error) {
      remove();
      throw error;
    }
    fs.writeFileSync(path.join(folder, COMPLETE), '');
  }
}
