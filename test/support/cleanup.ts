const cleanups: (() => unknown)[] = [];

/** Runs after the last test of the run, latest first. */
export function afterRun(cleanup: () => unknown) {
  cleanups.push(cleanup);
}

export async function runCleanups() {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
}
