/** Flags of the Go server that change nothing here, so they are accepted. A switch needs no value. */
export const IGNORED_FLAGS: Readonly<Record<string, 'switch' | 'value'>> = {
  v: 'value',
  vmodule: 'value',
  'log-flush-frequency': 'value',
  logtostderr: 'switch',
  alsologtostderr: 'switch',
  stderrthreshold: 'value',
  'disable-http2-serving': 'switch',
  'http2-max-streams-per-connection': 'value',
  'permit-address-sharing': 'switch',
  profiling: 'switch',
  'contention-profiling': 'switch',
  'enable-priority-and-fairness': 'switch',
};

/** Flags of Go API servers that are refused, because ignoring them would mislead the operator. Each has its reason. */
export const REFUSED_FLAGS: Readonly<Record<string, string>> = {
  'audit-*': "use kube-apiserver's audit log, where a request and the write of its HelmRelease share an audit ID",
  'enable-admission-plugins': 'the admission plugins are fixed',
  'disable-admission-plugins': 'the admission plugins are fixed',
  'admission-control*': 'the admission plugins take no configuration',
  'tls-sni-cert-key': 'give one certificate that holds every name',
  'permit-port-sharing': 'each replica needs a port of its own',
  'debug-socket-path': "use Node's own inspector",
  'tracing-config-file': 'no traces are sent',
  'egress-selector-config-file': 'the cluster and webhooks are called directly',
  'feature-gates': 'there are no feature gates',
  'etcd-*': 'every object is stored through kube-apiserver',
  'min-request-timeout': "a client sets a watch's length with timeoutSeconds",
  'shutdown-watch-termination-grace-period': 'watches are always ended at shutdown',
};

/** Why the flag is refused, if it is. */
export function refusalOf(name: string): string | undefined {
  const matches = (pattern: string): boolean =>
    pattern.endsWith('*') ? name.startsWith(pattern.slice(0, -1)) : name === pattern;
  return Object.entries(REFUSED_FLAGS).find(([pattern]) => matches(pattern))?.[1];
}
