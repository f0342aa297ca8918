import fs from 'node:fs';
import path from 'node:path';
import { APPS_GROUP, APPS_VERSION } from '../../apis/apps/release.js';
import { counted } from '../../diagnostics/doctor/checks/finding.js';
import { manifestSchema } from '../../diagnostics/manifest-schema.js';
import { resolveKinds } from '../../diagnostics/offline/kinds.js';
import { write } from '../output.js';
import { readFlags } from '../serve/parse-flags.js';
import { oneLine } from '../table.js';
import { readPlatform, requireKinds, type PlatformOptions } from './options.js';

export interface SchemasOptions extends PlatformOptions {
  out: string;
  strict?: boolean;
}

/** Resolves to the exit code: 1 if a definition is broken, and so has no schema. */
export async function runSchemas(options: SchemasOptions): Promise<number> {
  const { definitions } = await readPlatform(options);
  requireKinds(definitions, options);
  const { served, problems } = resolveKinds(definitions, readFlags({}, {}));
  const usable = served.filter(({ errors }) => errors.length === 0);
  const folder = path.join(options.out, APPS_GROUP);
  fs.mkdirSync(folder, { recursive: true });
  for (const definition of usable) {
    const file = path.join(folder, `${definition.kind.toLowerCase()}_${APPS_VERSION}.json`);
    fs.writeFileSync(file, `${JSON.stringify(manifestSchema(definition, options), null, 2)}\n`);
  }
  const unusable = problems.filter(({ reason }) => reason !== 'Flawed');
  write(
    process.stderr,
    unusable.map(({ source, message }) => oneLine(`No schema for the definition ${source.metadata.name}: ${message}`)),
  );
  write(process.stdout, [oneLine(`Wrote ${counted(usable.length, 'schema')} to ${folder}.`)]);
  return unusable.length ? 1 : 0;
}
