import { Worker, type ResourceLimits } from 'node:worker_threads';
import { createBirpc, type BirpcReturn } from 'birpc';

export interface ThreadOptions<Local> {
  entry: URL;
  workerData: unknown;
  resourceLimits: ResourceLimits;
  /** What the thread may call in this one. */
  functions: Local;
  /** After this long without work the thread ends, which gives its memory back. */
  idleMs: number;
  onFailure(error: ThreadFailure): void;
}

/** The thread ended while it had work, which may or may not have been done. */
export class ThreadFailure extends Error {
  readonly outOfMemory: boolean;

  constructor(cause: NodeJS.ErrnoException | undefined) {
    const outOfMemory = cause?.code === 'ERR_WORKER_OUT_OF_MEMORY';
    super(outOfMemory ? 'a worker thread ran out of memory' : 'a worker thread failed', { cause });
    this.outOfMemory = outOfMemory;
  }
}

interface Running<Remote extends object, Local extends object> {
  worker: Worker;
  remote: BirpcReturn<Remote, Local>;
}

/** A worker thread that starts when it is needed, and again after it has ended. `Remote` has its functions. */
export class Thread<Remote extends object, Local extends object> {
  readonly #options: ThreadOptions<Local>;
  #running?: Running<Remote, Local>;
  #users = 0;
  #idle?: NodeJS.Timeout;

  constructor(options: ThreadOptions<Local>) {
    this.#options = options;
  }

  /** The functions of `remote` reject with a `ThreadFailure` if the thread ends first. */
  async use<T>(work: (remote: BirpcReturn<Remote, Local>) => Promise<T>): Promise<T> {
    clearTimeout(this.#idle);
    this.#users++;
    try {
      return await work((this.#running ??= this.#start()).remote);
    } finally {
      if (--this.#users === 0) this.#idle = setTimeout(() => this.#stop(), this.#options.idleMs).unref();
    }
  }

  #start(): Running<Remote, Local> {
    const { entry, workerData, resourceLimits, functions } = this.#options;
    // A worker that inherited a flag such as --inspect-brk would wait for a debugger of its own.
    const worker = new Worker(entry, { workerData, resourceLimits, execArgv: [] });
    const remote = createBirpc<Remote, Local>(functions, {
      post: (message) => worker.postMessage(message),
      on: (listener) => worker.on('message', listener),
      timeout: -1,
    });
    const fail = (cause?: Error): void => {
      if (this.#running?.worker !== worker) return;
      const failure = new ThreadFailure(cause);
      this.#stop(failure);
      this.#options.onFailure(failure);
    };
    worker.on('error', fail).on('exit', () => fail());
    return { worker, remote };
  }

  #stop(failure?: ThreadFailure): void {
    this.#running?.remote.$close(failure);
    void this.#running?.worker.terminate();
    this.#running = undefined;
  }
}
