const MAX_QUOTED = 120;

/** An expression that does not compile, or whose evaluation fails. */
export class CelError extends Error {
  constructor(message: string) {
    // `&&` and `||` may catch thousands of these in one evaluation, and a stack trace is most of an error's cost.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    super(message);
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** A compile error for a variable or a function that does not exist. `declared` are those that do. */
export class UndeclaredReference extends CelError {
  readonly reference: string;
  readonly declared: readonly string[];

  constructor({ message }: CelError, reference: string, declared: readonly string[]) {
    super(message);
    this.reference = reference;
    this.declared = declared;
  }
}

/** The evaluation went over a cost limit. Unlike with other errors, `||` and `&&` cannot recover from it. */
export class CostError extends CelError {}

/** Stops an evaluation that needs an asynchronous result. `evaluateAsync` awaits `fetch`, then starts again. */
export class Pause extends Error {
  readonly fetch: () => Promise<void>;

  constructor(fetch: () => Promise<void>) {
    super('an authorizer check or a variable needs evaluateAsync');
    this.fetch = fetch;
  }
}

/** Whether the other side of `&&` or `||` may still decide the result. */
export function isRecoverable(error: unknown): error is CelError {
  return error instanceof CelError && !(error instanceof CostError);
}

export function noSuchOverload(): CelError {
  return new CelError('no such overload');
}

/** A user's text, short enough for a message. */
export function clip(text: string): string {
  return text.length > MAX_QUOTED ? `${text.slice(0, MAX_QUOTED)}...` : text;
}

export function quoted(text: string): string {
  return JSON.stringify(clip(text));
}
