import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import type { ParserName } from './parsers.js';

const CAPS = { ms: 20_000, heapMb: 512 };

/**
 * Runs the parsers where they can be stopped, so that a hang or a flood of memory fails just one input. It is a
 * process, since a worker thread that reaches its limit on memory can abort the whole test run.
 */
export class Sandbox {
  readonly #caps: typeof CAPS;
  #child?: ChildProcess;

  constructor(caps: Partial<typeof CAPS> = {}) {
    this.#caps = { ...CAPS, ...caps };
  }

  /** Rejects if the parser passes a cap, or throws an error that is not one of its own refusals. */
  async parse(parser: ParserName, text: string): Promise<'accepted' | 'refused'> {
    const child = (this.#child ??= await this.#start());
    const { outcome, failure } = await new Promise<any>((resolve) => {
      const finish = (answer: object) => {
        clearTimeout(timer);
        child.off('message', finish).off('exit', died);
        resolve(answer);
      };
      const died = () => finish({ failure: `it crashed, or needed more than ${this.#caps.heapMb} MiB` });
      const timer = setTimeout(finish, this.#caps.ms, { failure: `no answer within ${this.#caps.ms} ms` });
      child.on('message', finish).on('exit', died).send({ parser, text });
    });
    if (outcome) return outcome;
    this.stop();
    throw new Error(failure);
  }

  stop() {
    this.#child?.kill('SIGKILL');
    this.#child = undefined;
  }

  async #start() {
    const execArgv = ['--import=tsx', `--max-old-space-size=${this.#caps.heapMb}`];
    const child = fork(new URL('parse-on-request.ts', import.meta.url), { execArgv, stdio: 'ignore' });
    // A message that a killed process leaves unread fails with EPIPE.
    child.on('error', () => {});
    await once(child, 'message');
    return child;
  }
}
