import fs from 'node:fs';
import { Command } from 'commander';
import { APPS_GROUP } from '../../apis/apps/release.js';
import { LOOPBACK } from '../../controlplane/ports.js';
import { flagName, type ServeFlags } from '../serve/flags.js';
import { declareFlags, readFlags, refuseGoFlags } from '../serve/parse-flags.js';

/** How `dev` starts the server. */
export interface ServerOptions {
  args: string[];
  /** The server's own port, behind kube-apiserver, if the user has chosen it. */
  port?: number;
}

const FILE_FLAGS = [
  'kubeconfig',
  'authenticationKubeconfig',
  'authorizationKubeconfig',
  'tlsCertFile',
  'tlsPrivateKeyFile',
  'clientCaFile',
  'requestheaderClientCaFile',
] as const satisfies (keyof ServeFlags)[];

const ADDRESSES_WITH_LOOPBACK = [LOOPBACK, '0.0.0.0', '::'];

/** Reads the user's flags and variables as the server will. Throws if it would refuse them, or if `dev` cannot use them. */
export function readServerOptions(userArgs: string[], env: NodeJS.ProcessEnv): ServerOptions {
  // The last occurrence of a flag counts, so the user's own can turn this one off.
  const args = ['--application-defaults=true', ...userArgs];
  refuseGoFlags(args, env);
  const given = declareFlags(new Command('cozy-apiserver dev --'))
    .configureOutput({
      outputError: (text) => {
        throw new Error(`in the server's flags: ${text.replace(/^error: /, '').trim()}`);
      },
    })
    .parse(args, { from: 'user' })
    .opts<Record<string, string[] | undefined>>();
  const flags = readFlags(given, env);

  if (!flags.groups.includes(APPS_GROUP)) throw new Error('--groups must include apps, which dev is there to serve');
  for (const key of FILE_FLAGS) {
    const file = flags[key];
    if (file && !fs.existsSync(file)) throw new Error(`--${flagName(key)} names ${file}, which does not exist`);
  }
  // `dev` passes an address and a port of its own, which win over the variables, so only the user's flags count.
  if (given.bindAddress && !ADDRESSES_WITH_LOOPBACK.includes(flags.bindAddress)) {
    throw new Error(
      `--bind-address must be one of ${ADDRESSES_WITH_LOOPBACK.join(', ')}, for kube-apiserver to reach it`,
    );
  }
  return { args, port: given.securePort && flags.securePort };
}
