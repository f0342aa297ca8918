import { existsSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

/** The path of a file of this package. The code runs both from its source and from dist/, one level deeper. */
export function packageFile(relative: string): string {
  const parent = fileURLToPath(new URL('../..', import.meta.url));
  const root = existsSync(path.join(parent, 'package.json')) ? parent : path.dirname(parent);
  return path.join(root, relative);
}
