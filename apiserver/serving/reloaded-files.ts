import { readFile } from 'node:fs/promises';
import type { Logger } from 'pino';
import { messageOf } from '../../apis/meta/status.js';
import { poll } from '../../client/concurrency/poll.js';

/** Polling, unlike file events, survives the renames and swapped links by which Kubernetes updates a volume. */
const POLL_MS = 1000;

export function readTexts(files: readonly string[]): Promise<string[]> {
  return Promise.all(files.map((file) => readFile(file, 'utf8')));
}

/** Calls `apply` whenever the files' texts change. If it throws, or a file is missing, the last good ones stay. */
export function reloadOnChange(
  files: readonly string[],
  loaded: readonly string[],
  apply: (texts: string[]) => void,
  { log, signal }: { log: Logger; signal: AbortSignal },
): void {
  let inForce = loaded;
  let reported = '';
  const check = async (): Promise<undefined> => {
    const texts = await readTexts(files);
    if (texts.some((text, index) => text !== inForce[index])) {
      apply(texts);
      inForce = texts;
      log.info({ files }, 'reloaded');
    }
    reported = '';
  };
  const report = (error: unknown): undefined => {
    const problem = messageOf(error);
    if (problem !== reported) log.warn({ files, problem }, 'cannot reload, so the last good content stays in force');
    reported = problem;
  };
  void poll(() => check().catch(report), { intervalMs: POLL_MS, signal });
}
