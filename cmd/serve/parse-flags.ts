import { Option, type Command } from 'commander';
import { messageOf } from '../../apis/meta/status.js';
import { SDN_GROUP } from '../../apis/sdn/types.js';
import { boolean } from './flag-types.js';
import { FLAG_TOPICS, flagName, type Flag, type ServeFlags } from './flags.js';
import { IGNORED_FLAGS, refusalOf } from './go-flags.js';

const PREFIX = 'COZY_APISERVER_';
/** What Kubernetes puts into a Pod's environment for a Service whose name starts with cozy-apiserver. */
const SERVICE_LINK = /_(SERVICE_HOST|SERVICE_PORT(_.+)?|PORT_\d+_.+)$|^COZY_APISERVER_PORT$/;

const FLAGS = Object.values(FLAG_TOPICS).flatMap((topic) => Object.entries<Flag>(topic));

export function variableOf(name: string): string {
  return PREFIX + name.toUpperCase().replaceAll('-', '_');
}

function flagOf(variable: string): string {
  return variable.slice(PREFIX.length).toLowerCase().replaceAll('_', '-');
}

/** Teaches the command every flag. It only collects their texts, which `readFlags` then parses. */
export function declareFlags(command: Command): Command {
  for (const [topic, flags] of Object.entries(FLAG_TOPICS)) {
    for (const [key, flag] of Object.entries<Flag>(flags))
      command.addOption(optionOf(key, flag).helpGroup(`${topic}:`));
  }
  for (const [name, form] of Object.entries(IGNORED_FLAGS)) {
    const names = name.length === 1 ? `-${name}, --${name}` : `--${name}`;
    command.addOption(new Option(`${names} ${form === 'switch' ? '[bool]' : '<value>'}`).hideHelp());
  }
  // commander would add each switch's preset to its help.
  command.configureHelp({ optionDescription: ({ description }) => description });
  return command.addHelpText('after', `\nEach flag is also a variable: --secure-port is ${variableOf('secure-port')}.`);
}

/** For a command that acts as a server with these flags would. */
export function declareSomeFlags(command: Command, keys: readonly string[]): void {
  for (const [key, flag] of FLAGS)
    if (keys.includes(key)) command.addOption(optionOf(key, flag).helpGroup("The server's flags:"));
}

function optionOf(key: string, { type, default: fallback, help }: Flag): Option {
  const value = type === boolean ? '[bool]' : `<${type.placeholder}>`;
  const option = new Option(`--${flagName(key)} ${value}`, fallback ? `${help} (default: ${fallback})` : help);
  option.argParser((text, earlier: string[] = []) => [...earlier, text]);
  return type === boolean ? option.preset('true') : option;
}

/** Throws if the arguments or the environment hold a flag of the Go server that cannot be honoured. */
export function refuseGoFlags(args: readonly string[], env: NodeJS.ProcessEnv): void {
  const refuse = (source: string, name: string): void => {
    const why = refusalOf(name);
    if (why) throw new Error(`${source} is not supported: ${why}`);
  };
  for (const arg of args) {
    const name = /^--([^=]+)/.exec(arg)?.[1];
    if (name) refuse(`--${name}`, name);
  }
  for (const variable of Object.keys(env)) if (variable.startsWith(PREFIX)) refuse(variable, flagOf(variable));
}

/** Variables that look like flags and are none: most likely misspelt. */
export function unknownVariables(env: NodeJS.ProcessEnv): string[] {
  const known = new Set([...FLAGS.map(([key]) => flagName(key)), ...Object.keys(IGNORED_FLAGS)].map(variableOf));
  return Object.keys(env).filter((name) => name.startsWith(PREFIX) && !known.has(name) && !SERVICE_LINK.test(name));
}

/** The command line wins over the environment, and that over the default. `given` is the command's `opts()`. */
export function readFlags(given: Record<string, string[] | undefined>, env: NodeJS.ProcessEnv): ServeFlags {
  const values = FLAGS.map(([key, flag]) => [key, readFlag(flagName(key), flag, given[key], env)]);
  const flags = Object.fromEntries(values) as ServeFlags;
  if (Boolean(flags.tlsCertFile) !== Boolean(flags.tlsPrivateKeyFile)) {
    throw new Error('--tls-cert-file and --tls-private-key-file must be given together');
  }
  if (flags.context && !flags.kubeconfig) throw new Error('--context needs --kubeconfig');
  if (flags.tenantQuotaReservation) {
    throw new Error(
      '--tenant-quota-reservation=true is not supported: this server has no quota reservations; set it to false',
    );
  }
  const groups = flags.groups.filter((group) => flags.serveSdn || group !== SDN_GROUP);
  if (groups.length === 0) throw new Error('--serve-sdn=false leaves nothing to serve, since --groups names only sdn');
  return { ...flags, groups };
}

function readFlag(name: string, flag: Flag, given: string[] | undefined, env: NodeJS.ProcessEnv): unknown {
  const parse = (source: string, texts: string[]): unknown => {
    try {
      return flag.type.parse(texts);
    } catch (cause) {
      throw new Error(`invalid value ${JSON.stringify(texts.join())} for ${source}: ${messageOf(cause)}`, { cause });
    }
  };
  if (given) return parse(`--${name}`, given);
  const variable = variableOf(name);
  const text = env[variable];
  // Templates leave variables empty to mean unset, but for a list or a path the empty value says something.
  if (text || (text === '' && ['list', 'path'].includes(flag.type.placeholder))) return parse(variable, [text]);
  return flag.default === undefined ? undefined : flag.type.parse([flag.default]);
}
