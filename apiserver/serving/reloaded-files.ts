import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { messageOf } from '../../apis/meta/status.js';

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
  const check = async (): Promise<void> => {
    const texts = await readTexts(files);
    if (texts.some((text, index) => text !== inForce[index])) {
      apply(texts);
      inForce = texts;
      log.info({ files }, 'reloaded');
    }
    reported = '';
  };
  const report = (error: unknown): void => {
    const problem = messageOf(error);
    if (problem !== reported) log.warn({ files, problem }, 'cannot reload, so the last good content stays in force');
    reported = problem;
  };
  void (async () => {
    while (!signal.aborted) {
      await sleep(POLL_MS, undefined, { ref: false });
      await check().catch(report);
    }
  })();
}
