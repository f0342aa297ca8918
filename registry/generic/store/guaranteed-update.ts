import { TooHeavy } from '../../../apis/flowcontrol/too-heavy.js';
import { objectKey, type KubeObject } from '../../../apis/meta/types.js';
import { KeyLock } from '../../../client/concurrency/key-lock.js';
import { contextWith, type RequestContext } from '../resource.js';
import type { BackingObjects } from './backing-objects.js';
import { UncertainWrite, WriteConflict } from './errors.js';

/** Computes, admits and writes on top of one version. `written` means that the storage accepted a change. */
export type Attempt<B, T> = (context: RequestContext, base: B | undefined) => Promise<{ result: T; written: boolean }>;

/** The version that an attempt starts from. `backing` is absent if there is no such object. */
export interface Base<B> {
  backing: B | undefined;
  /** It was read from the storage during this request, and not from the cache. */
  live: boolean;
}

interface Outcome<B, T> {
  base: Base<B>;
  /** The caller may be told this outcome, with no further read. */
  final: boolean;
  /** The storage refused the write because another came first. */
  conflicted?: boolean;
  /** Gives the caller this attempt's warnings, and then returns its result or throws its error. */
  deliver(): T;
}

/**
 * Writers that have met a conflict take turns, and a turn includes admission. A webhook may write the object that it
 * is asked about, and that write would wait for the very turn that is waiting for the webhook. So after this long the
 * next writer goes ahead. The resourceVersion precondition keeps that safe.
 */
const MAX_TURN_MS = 250;

/**
 * Repeats a write until its outcome is known to be about the current version, like kube-apiserver's `GuaranteedUpdate`.
 * The first attempt starts from the cached object, which saves a read. Only a write that the storage accepts proves
 * that the cache was right. Any other outcome is checked against a live read, and computed again if the version differs.
 */
export class GuaranteedUpdate<B extends KubeObject> {
  readonly #objects: BackingObjects<B>;
  readonly #turns = new KeyLock(MAX_TURN_MS);

  constructor(objects: BackingObjects<B>) {
    this.#objects = objects;
  }

  /** A request that stores nothing, such as a dry run, cannot confirm a cached object, so it starts from a live read. */
  async firstBase(context: RequestContext, name: string, storesNothing: boolean): Promise<Base<B>> {
    const cached = storesNothing ? undefined : this.#objects.peek(context.namespace, name);
    return cached ? { ...cached, live: false } : this.#read(context, name);
  }

  async run<T>(context: RequestContext, name: string, base: Base<B>, attempt: Attempt<B, T>): Promise<T> {
    let outcome = await tryOnce(context, base, attempt);
    if (!outcome.final && !outcome.conflicted) outcome = await this.#confirmOrRetry(context, name, outcome, attempt);
    // Without turns, n writers of one object would need n² attempts.
    while (!outcome.final) {
      await this.#turns.hold(objectKey({ namespace: context.namespace, name }), async () => {
        const turnEnds = performance.now() + MAX_TURN_MS;
        do outcome = await this.#confirmOrRetry(context, name, outcome, attempt);
        while (!outcome.final && performance.now() < turnEnds);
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
    return same ? { ...outcome, final: true } : tryOnce(context, next, attempt);
  }

  async #read(context: RequestContext, name: string): Promise<Base<B>> {
    return { backing: await this.#objects.get(context, name), live: true };
  }
}

/** Holds the attempt's warnings back, because the caller must see those of the last attempt only. */
async function tryOnce<B, T>(context: RequestContext, base: Base<B>, attempt: Attempt<B, T>): Promise<Outcome<B, T>> {
  const warnings: string[] = [];
  const outcome = (final: boolean, finish: () => T): Outcome<B, T> => ({
    base,
    final,
    deliver() {
      for (const text of warnings) context.warn(text);
      return finish();
    },
  });
  try {
    const { result, written } = await attempt(
      contextWith(context, { warn: (text) => warnings.push(text) }),
      base.backing,
    );
    return outcome(written || base.live, () => result);
  } catch (error) {
    if (error instanceof TooHeavy) throw error;
    const conflicted = error instanceof WriteConflict;
    const failure = outcome(error instanceof UncertainWrite || (base.live && !conflicted), () => {
      throw conflicted ? error.answer : error;
    });
    return { ...failure, conflicted };
  }
}
