const downloads: (() => Promise<unknown>)[] = [];

/**
 * Call this while a file loads. `fetch` then runs once, before the first test and with no time limit, since a first
 * download can take minutes. Returns a function that gives its result: a failure fails only the tests that ask.
 */
export function downloadFirst<T>(fetch: () => Promise<T>) {
  let result: Promise<T> | undefined;
  const once = () => (result ??= fetch());
  downloads.push(once);
  return once;
}

export async function runDownloads() {
  await Promise.allSettled(downloads.map((download) => download()));
}
