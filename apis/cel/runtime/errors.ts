const MAX_QUOTED = 120;

/** An expression that does not compile, or that has no value for its input. */
export class CelError extends Error {
  constructor(message: string) {
    // `&&` and `||` discard these by the thousand, and a stack trace would be most of their price.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    super(message);
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** An evaluation that was cut short. Unlike other errors, no operator can discard it. */
export class CostError extends CelError {}

/** Stops an evaluation that needs a value which is not in yet. It starts over once `fetch` has got that. */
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
