import { DEFAULT_HISTORY_LIMIT } from '../../apis/apps/release.js';
import { openSslCipherName } from '../../apiserver/serving/ciphers.js';
import { OWN_GROUPS } from '../../registry/groups.js';
import {
  address,
  boolean,
  bytes,
  integer,
  list,
  listOf,
  oneOf,
  path,
  positiveDuration,
  single,
  wait,
  type FlagType,
} from './flag-types.js';

export interface Flag<T = unknown> {
  type: FlagType<T>;
  /** As it would be typed. A flag without one is `undefined` until it is given. */
  default?: string;
  help: string;
}

const groups = listOf((names) => {
  const wanted = names.map((name) => (name.includes('.') ? name : `${name}.cozystack.io`));
  if (wanted.length === 0 || wanted.some((name) => !OWN_GROUPS.includes(name))) {
    throw new Error('must be one or more of apps, core and sdn');
  }
  return OWN_GROUPS.filter((name) => wanted.includes(name));
});

const pathPatterns = listOf((patterns) => {
  if (patterns.some((pattern) => pattern.slice(0, -1).includes('*'))) throw new Error('only a trailing * is allowed');
  return patterns.map((pattern) => (pattern.startsWith('/') ? pattern : `/${pattern}`));
});

/** The flags of `serve`, by topic. The key `securePort` is `--secure-port` and `COZY_APISERVER_SECURE_PORT`. */
export const FLAG_TOPICS = {
  'What is served': {
    groups: { type: groups, default: 'apps,core,sdn', help: 'API groups to serve, by short or full name' },
    serveSdn: {
      type: boolean,
      default: 'true',
      help: 'Set it to false to leave the sdn group to another server',
    },
    specValidation: {
      type: oneOf('enforce', 'strict', 'warn'),
      default: 'enforce',
      help: 'How strictly a spec is held to its schema: warn, enforce or strict',
    },
    specValidationExemptGroups: {
      type: list,
      default: 'system:serviceaccounts:cozy-system',
      help: 'Groups of users whose invalid specs only ever get a Warning',
    },
    historyLimit: {
      type: integer(0, 100),
      default: String(DEFAULT_HISTORY_LIMIT),
      help: "How many revisions of an application's spec to keep; 0 keeps none",
    },
    applicationDefaults: {
      type: boolean,
      default: 'false',
      help: "Take defaults for any kind from the key application-defaults.yaml of the platform's Secret",
    },
    allowOwnerReferences: { type: boolean, default: 'false', help: 'Store the ownerReferences that callers add' },
    criticalResources: { type: boolean, default: 'false', help: 'Protect the objects that CriticalResources name' },
    tenantQuotaReservation: {
      type: boolean,
      default: 'false',
      help: 'Only false is accepted: this server has no quota reservations',
    },
    consistentLists: {
      type: boolean,
      default: 'false',
      help: 'Check each list without a resourceVersion with the cluster',
    },
    preflightInterval: {
      type: wait('0s'),
      default: '1m',
      help: 'How often the server checks that it can do its job; 0 turns that off',
    },
  },
  HelmReleases: {
    helmreleaseInterval: { type: positiveDuration, default: '5m', help: 'How often Flux reconciles a release' },
    helmreleaseRetryInterval: {
      type: positiveDuration,
      default: '30s',
      help: 'How long Flux waits to retry a failed install or upgrade',
    },
    helmreleaseInstallTimeout: { type: positiveDuration, default: '10m', help: 'Time allowed for an install' },
    helmreleaseUpgradeTimeout: { type: positiveDuration, default: '10m', help: 'Time allowed for an upgrade' },
    helmreleaseMaxHistory: { type: integer(0), default: '5', help: 'Revisions that Helm keeps; 0 keeps all' },
  },
  Serving: {
    bindAddress: { type: address, default: '0.0.0.0', help: 'Address to listen on; the default includes IPv6' },
    securePort: { type: integer(1, 65535), default: '443', help: 'Port to listen on' },
    tlsCertFile: { type: path, help: 'Serving certificate and its intermediates; reloaded when it changes' },
    tlsPrivateKeyFile: { type: path, help: 'Key of the serving certificate; reloaded when it changes' },
    certDir: {
      type: path,
      default: 'apiserver.local.config/certificates',
      help: 'Where a self-signed pair is kept when no certificate is given; empty keeps it in memory',
    },
    tlsMinVersion: {
      type: oneOf('VersionTLS12', 'VersionTLS13'),
      default: 'VersionTLS12',
      help: 'Oldest TLS version to accept: VersionTLS12 or VersionTLS13',
    },
    tlsCipherSuites: {
      type: listOf((names) => names.map(openSslCipherName)),
      help: 'Cipher suites, by their Go names',
    },
  },
  'Cluster access': {
    kubeconfig: { type: path, help: "Cluster that holds the objects; without it, the Pod's own" },
    context: { type: single('name', (text) => text), help: 'Context of --kubeconfig; without it, its current-context' },
    authenticationKubeconfig: {
      type: path,
      help: "Cluster that reviews tokens; without it, the Pod's own, or outside a Pod that of --kubeconfig",
    },
    authorizationKubeconfig: {
      type: path,
      help: "Cluster that reviews access; without it, the Pod's own, or outside a Pod that of --kubeconfig",
    },
  },
  Authentication: {
    clientCaFile: { type: path, help: "CA of direct callers' certificates, in place of the cluster's" },
    requestheaderClientCaFile: {
      type: path,
      help: "CA of the front proxy's certificate, in place of all the cluster's front-proxy settings",
    },
    requestheaderAllowedNames: { type: list, help: 'Common names that the front proxy may have; empty allows any' },
    requestheaderUsernameHeaders: { type: list, help: 'Headers in which the front proxy names the user' },
    requestheaderUidHeaders: { type: list, help: "Headers that hold the user's UID" },
    requestheaderGroupHeaders: { type: list, help: "Headers that hold the user's groups" },
    requestheaderExtraHeadersPrefix: { type: list, help: "Prefixes of the headers that hold the user's extras" },
    authenticationSkipLookup: {
      type: boolean,
      default: 'false',
      help: "Do not read the cluster's authentication ConfigMap",
    },
    authenticationTolerateLookupFailure: {
      type: boolean,
      default: 'false',
      help: 'Serve even while the authentication ConfigMap cannot be read',
    },
    authenticationTokenWebhookCacheTtl: {
      type: wait('0s'),
      default: '10s',
      help: 'How long the review of a token is cached',
    },
  },
  Authorization: {
    authorizationAlwaysAllowPaths: {
      type: pathPatterns,
      default: '/healthz,/readyz,/livez',
      help: 'Paths that anybody may call; one that ends in * is a prefix',
    },
    authorizationWebhookCacheAuthorizedTtl: {
      type: wait('0s'),
      default: '10s',
      help: 'How long a decision to allow is cached',
    },
    authorizationWebhookCacheUnauthorizedTtl: {
      type: wait('0s'),
      default: '10s',
      help: 'How long a decision to deny is cached',
    },
  },
  Limits: {
    requestTimeout: { type: wait('1s'), default: '1m', help: 'Deadline of every request but a watch' },
    maxRequestsInflight: { type: integer(0), default: '400', help: 'Reads served at once; 0 is no limit' },
    maxMutatingRequestsInflight: { type: integer(0), default: '200', help: 'Writes served at once; 0 is no limit' },
    maxWatches: { type: integer(0), default: '10000', help: 'Watches open at once; 0 is no limit' },
    maxWatchesPerUser: {
      type: integer(0),
      default: '5000',
      help: "Watches of one user, or of a namespace's ServiceAccounts; 0 is no limit",
    },
    maxNamespaceBytes: { type: bytes, default: '256Mi', help: 'Bytes that one namespace may store; 0 is no limit' },
  },
  'Shutdown and logs': {
    shutdownDelayDuration: {
      type: wait('0s'),
      help: 'How long to go on serving after SIGTERM; without it, 5s in a Pod and 0s elsewhere',
    },
    shutdownSendRetryAfter: {
      type: boolean,
      default: 'false',
      help: 'After the shutdown delay, refuse new requests with 429 in place of 503',
    },
    logLevel: {
      type: oneOf('debug', 'info', 'warn', 'error'),
      default: 'info',
      help: 'One of debug, info, warn and error; debug adds a line for each read',
    },
  },
} satisfies Record<string, Record<string, Flag>>;

type Topics = typeof FLAG_TOPICS;
type KeyOf<T> = T extends unknown ? keyof T : never;
type ValueOf<F> = F extends Flag<infer T> ? (F extends { default: string } ? T : T | undefined) : never;
type FlagNamed<K extends string> = Extract<Topics[keyof Topics], Record<K, unknown>>[K];

export type ServeFlags = { readonly [K in KeyOf<Topics[keyof Topics]>]: ValueOf<FlagNamed<K>> };

export function flagName(key: string): string {
  return key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}
