export interface Verdict {
  target: string;
  value: number;
  limit: number;
  /** The limit is the lowest allowed value. Otherwise it is the highest. */
  atLeast?: true;
  met: boolean;
}

export function atMost(target: string, value: number, limit: number): Verdict {
  return { target, value, limit, met: value <= limit };
}

export function atLeast(target: string, value: number, limit: number): Verdict {
  return { target, value, limit, atLeast: true, met: value >= limit };
}

/** `atMost`, or no verdict if there is no figure or no limit. */
export function ifMeasured(target: string, value: number | undefined, limit: number | undefined): Verdict[] {
  return value === undefined || limit === undefined ? [] : [atMost(target, value, limit)];
}
