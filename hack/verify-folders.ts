// Reads dependency-cruiser's JSON, and fails if a folder's own files and one of its subfolders import each other,
// directly or through other folders. dependency-cruiser misses that, as it counts a subfolder as part of its parent.
import path from 'node:path';
import { json } from 'node:stream/consumers';
import type { ICruiseResult } from 'dependency-cruiser';

const { modules } = (await json(process.stdin)) as ICruiseResult;
const imports = modules
  .filter(({ source }) => !source.startsWith('test/'))
  .flatMap(({ source, dependencies }) =>
    dependencies.map(({ resolved }) => ({ source, resolved, from: path.dirname(source), to: path.dirname(resolved) })),
  );

function reachableFrom(folder: string): Set<string> {
  const reached = new Set([folder]);
  for (const current of reached) for (const { from, to } of imports) if (from === current) reached.add(to);
  return reached;
}

for (const { source, resolved, from, to } of imports) {
  if (!to.startsWith(`${from}/`) || !reachableFrom(to).has(from)) continue;
  console.error(`error: ${source} imports ${resolved}, but the imports of ${to}/ lead back to ${from}/`);
  process.exitCode = 1;
}
