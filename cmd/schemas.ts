import fs from 'node:fs';
import path from 'node:path';
import { APPS_GROUP, APPS_VERSION } from '../apis/apps/release.js';
import { stringify } from '../apis/meta/json.js';
import { NotAtHand } from '../apiserver/admission/standalone/cluster-objects.js';
import { JsonIndenter } from '../apiserver/endpoints/indent.js';
import { VALUES_SUBJECT } from '../diagnostics/cluster-reads.js';
import { counted } from '../diagnostics/doctor/checks/finding.js';
import { manifestSchema } from '../diagnostics/manifest-schema.js';
import { resolveKinds } from '../diagnostics/offline/kinds.js';
import type { Definition } from '../registry/apps/definitions/definition.js';
import { KindDefaults } from '../registry/apps/platform-defaults/kind-defaults.js';
import { UnreadableValues, type PlatformValues } from '../registry/apps/platform-defaults/values.js';
import { write } from './output.js';
import { readFlags } from './serve/parse-flags.js';
import { oneLine } from './table.js';
import { readPlatform, requireKinds, type PlatformOptions } from './offline-options.js';

export interface SchemasOptions extends PlatformOptions {
  out: string;
  strict?: boolean;
}

/** Resolves to the exit code: 1 if a definition is broken, and so has no schema. */
export async function runSchemas(options: SchemasOptions): Promise<number> {
  const platform = await readPlatform(options);
  const { definitions } = platform;
  requireKinds(definitions, options);
  const { served, problems } = resolveKinds(definitions, readFlags({}, {}));
  const usable = served.filter(({ errors }) => errors.length === 0);
  const values = await platform.values();
  const folder = path.join(options.out, APPS_GROUP);
  fs.mkdirSync(folder, { recursive: true });
  for (const definition of usable) {
    const file = path.join(folder, `${definition.kind.toLowerCase()}_${APPS_VERSION}.json`);
    const schema = manifestSchema(definition, {
      strict: options.strict,
      platformPaths: filledPaths(definition, values),
    });
    fs.writeFileSync(file, `${new JsonIndenter().indent(Buffer.from(stringify(schema))).toString()}\n`);
  }
  const unusable = problems.filter(({ reason }) => reason !== 'Flawed');
  write(
    process.stderr,
    unusable.map(({ source, message }) => oneLine(`No schema for the definition ${source.metadata.name}: ${message}`)),
  );
  write(process.stdout, [oneLine(`Wrote ${counted(usable.length, 'schema')} to ${folder}.`)]);
  return unusable.length ? 1 : 0;
}

/** The fields that application-defaults.yaml fills, which a manifest need not have even if they are required. */
function filledPaths(definition: Definition, values: PlatformValues | NotAtHand): readonly string[] {
  if (values instanceof NotAtHand) return [];
  try {
    return new KindDefaults({ ...definition, defaultRules: [] }, values, { applicationDefaults: true }).paths;
  } catch (cause) {
    if (!(cause instanceof UnreadableValues)) throw cause;
    throw new Error(`${cause.key} of the ${VALUES_SUBJECT} cannot be used: ${cause.message}`, { cause });
  }
}
