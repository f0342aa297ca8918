// The user's cache of installed programs, with a folder for each source. An interrupted install is never used.
import fs from 'node:fs';
import path from 'node:path';
import { waitForLock } from '../system/lock.js';
import { executableIn, type Source } from './source.js';

/** Marks a finished install. A conda environment records its own path, so it cannot be renamed into place instead. */
const COMPLETE = '.complete';

export function findInCache(cache: string, source: Source, tool: string): string | undefined {
  const folder = path.join(cache, source.id);
  return fs.existsSync(path.join(folder, COMPLETE)) ? executableIn([path.join(folder, 'bin')], tool) : undefined;
}

export async function installInCache(cache: string, source: Source, report: (step: string) => void): Promise<void> {
  const folder = path.join(cache, source.id);
  const remove = (): void => fs.rmSync(folder, { recursive: true, force: true });
  const release = await waitForLock(`${folder}.lock`, (pid) =>
    report(`Waiting for process ${pid}, which is installing the same programs`),
  );
  try {
    if (source.tools.every((tool) => findInCache(cache, source, tool))) return;
    remove();
    await source.install(folder, report);
    const missing = source.tools.filter((tool) => !executableIn([path.join(folder, 'bin')], tool));
    if (missing.length > 0) throw new Error(`it did not bring ${missing.join(', ')}`);
    fs.writeFileSync(path.join(folder, COMPLETE), '');
  } catch (error) {
    remove();
    throw error;
  } finally {
    release();
  }
}
