import { existsSync, readFileSync } from 'node:fs';

/** The version in package.json, which is one folder further up from dist/ than from the sources. */
export function packageVersion(): string {
  const besideSources = new URL('../package.json', import.meta.url);
  const file = existsSync(besideSources) ? besideSources : new URL('../../package.json', import.meta.url);
  return (JSON.parse(readFileSync(file, 'utf8')) as { version: string }).version;
}
