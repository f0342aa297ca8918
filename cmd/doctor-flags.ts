import { Command } from 'commander';
import { messageOf } from '../apis/meta/status.js';
import type { FoundServer } from '../diagnostics/doctor/server/find.js';
import { flagName, type ServeFlags } from './serve/flags.js';
import { declareFlags, readFlags, variableOf } from './serve/parse-flags.js';

type FlagTexts = Record<string, string[] | undefined>;

/** The flags of the server that decide what `doctor` checks. */
const RELEVANT = ['groups', 'serveSdn', 'criticalResources', 'applicationDefaults'] satisfies (keyof ServeFlags)[];

/** The flags with which the server runs, except where `doctor` was given its own, as options or as variables. */
export function flagsOfServer({ source, args, env }: FoundServer, given: FlagTexts): ServeFlags {
  const command = declareFlags(new Command())
    .exitOverride()
    .configureOutput({ outputError: () => {} });
  try {
    command.parseOptions(args);
    const theirs = command.opts<FlagTexts>();
    const texts = RELEVANT.map((key) => {
      const variable = variableOf(flagName(key));
      const inherited = theirs[key] ?? (env[variable] ? [env[variable]] : undefined);
      return [key, given[key] ?? (process.env[variable] ? undefined : inherited)] as const;
    });
    return readFlags(Object.fromEntries(texts), process.env);
  } catch (cause) {
    throw new Error(`cannot read the server's flags in the ${source}: ${messageOf(cause)}; give --as, and its flags`, {
      cause,
    });
  }
}
