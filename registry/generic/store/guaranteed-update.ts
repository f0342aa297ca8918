import type { KubeObject } from '../../../apis/meta/types.js';
import { KeyLock } from '../../../client/concurrency/key-lock.js';
import type { RequestContext } from '../resource.js';
import type { BackingObjects } from './backing-objects.js';
import { LostRace, UncertainWrite } from './errors.js';

/** Reads, computes, admits and writes on top of one version. `accepted` means that the host stored a change. */
export type Attempt<B, T> = (context: RequestContext, base: B | undefined) => Promise<{ result: T; accepted: boolean }>;

/** A version to work on, or the absence of one. */
export interface Base<B> {
  backing: B | undefined;
  /** It came from the host during this request. */
  live: boolean;
}

interface Outcome<B, T> {
  base: Base<B>;
  /** It holds whatever a fresh read would show. */
  certain: boolean;
  /** The host refused the write because another came first. */
  raced?: boolean;
  /** Gives the caller this attempt's warnings, and its result or error. */
  deliver(): T;
}

/**
 * A turn includes admission, and a webhook may write the object that it is asked about. Its write would wait for the
 * turn that is waiting for it, so after this long the next writer goes ahead. The host's precondition keeps that safe.
 */
const MAX_TURN_MS = 250;

/**
 * Repeats an attempt until its outcome is known to be about the current version. Only a write that the host accepted
 * proves a guess from memory; anything else is checked against a live read, and done again if the version differs.
 */
export class Attempts<B extends KubeObject> {
  readonly #objects: BackingObjects<B>;
  readonly #queue = new KeyLock(MAX_TURN_MS);

  constructor(objects: BackingObjects<B>) {
    this.#objects = objects;
  }

  async firstBase(context: RequestContext, name: string, dryRun: boolean): Promise<Base<B>> {
    const guess = dryRun ? undefined : this.#objects.guess(context.namespace, name);
    return guess ? { ...guess, live: false } : this.#read(context, name);
  }

  async run<T>(context: RequestContext, name: string, base: Base<B>, attempt: Attempt<B, T>): Promise<T> {
    let outcome = await tryOnce(context, base, attempt);
    // A guess that lost no race is checked at once, without waiting for a turn.
    if (!outcome.certain && !outcome.raced) outcome = await this.#confirmOrRetry(context, name, outcome, attempt);
    // Those that lost a race take turns, or n writers would need n² attempts.
    while (!outcome.certain) {
      await this.#queue.hold(`${context.namespace}/${name}`, async () => {
        const turnEnds = performance.now() + MAX_TURN_MS;
        do outcome = await this.#confirmOrRetry(context, name, outcome, attempt);
        while (!outcome.certain && performance.now() < turnEnds);
      });
    }
    return outcome.deliver();
  }

  /** The same outcome if its version is still the current one, and otherwise that of a new attempt. */
  async #confirmOrRetry<T>(
    context: RequestContext,
    name: string,
    outcome: Outcome<B, T>,
    attempt: Attempt<B, T>,
  ): Promise<Outcome<B, T>> {
    const next = await this.#read(context, name);
    const same = next.backing?.metadata.resourceVersion === outcome.base.backing?.metadata.resourceVersion;
    return same ? { ...outcome, certain: true } : tryOnce(context, next, attempt);
  }

  async #read(context: RequestContext, name: string): Promise<Base<B>> {
    return { backing: await this.#objects.read(context, name), live: true };
  }
}

async function tryOnce<B, T>(context: RequestContext, base: Base<B>, attempt: Attempt<B, T>): Promise<Outcome<B, T>> {
  const warnings: string[] = [];
  const outcome = (certain: boolean, finish: () => T): Outcome<B, T> => ({
    base,
    certain,
    deliver() {
      for (const text of warnings) context.warn(text);
      return finish();
    },
  });
  try {
    const { result, accepted } = await attempt(scoped(context, { warn: (text) => warnings.push(text) }), base.backing);
    return outcome(accepted || base.live, () => result);
  } catch (error) {
    const raced = error instanceof LostRace;
    const failure = outcome(error instanceof UncertainWrite || (base.live && !raced), () => {
      throw raced ? error.answer : error;
    });
    return { ...failure, raced };
  }
}

export function scoped(context: RequestContext, changes: Partial<RequestContext>): RequestContext {
  return {
    user: context.user,
    namespace: context.namespace,
    signal: context.signal,
    warn: (text) => context.warn(text),
    annotate: (key, value) => context.annotate(key, value),
    authorize: (verb, name) => context.authorize(verb, name),
    ...changes,
  };
}
