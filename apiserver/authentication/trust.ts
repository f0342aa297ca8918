import { messageOf } from '../../apis/meta/status.js';
import type { StringMap } from '../../apis/meta/types.js';
import { parseCaBundle, type CaBundle } from './peer-certificate.js';

/** The trusted CAs, and the front proxy's headers. Named as the flags, and as the keys of the cluster's ConfigMap. */
export interface Trust {
  clientCa?: CaBundle;
  requestheaderClientCa?: CaBundle;
  /** Empty allows any name. While this is unknown no proxy is trusted. */
  requestheaderAllowedNames?: readonly string[];
  requestheaderUsernameHeaders?: readonly string[];
  requestheaderUidHeaders?: readonly string[];
  requestheaderGroupHeaders?: readonly string[];
  requestheaderExtraHeadersPrefix?: readonly string[];
}

/** The defaults of the other `--requestheader-*` flags, when `--requestheader-client-ca-file` is given. */
export const FRONT_PROXY_DEFAULTS: Trust = {
  requestheaderAllowedNames: [],
  requestheaderUsernameHeaders: ['x-remote-user'],
  requestheaderUidHeaders: [],
  requestheaderGroupHeaders: ['x-remote-group'],
  requestheaderExtraHeadersPrefix: ['x-remote-extra-'],
};

export function headerNames(names: readonly string[]): string[] {
  return names.map((name) => name.trim().toLowerCase()).filter(Boolean);
}

/** Reads the ConfigMap's data. A value that cannot be parsed is reported, and the previous one stays in force. */
export function trustFromConfigMap(
  data: StringMap,
  previous: Trust,
  report: (key: string, problem: string) => void,
): Trust {
  const trust = { ...previous };
  const read = <K extends keyof Trust>(field: K, key: string, parse: (text: string) => Trust[K]): void => {
    try {
      trust[field] = parse(data[key] ?? '');
    } catch (error) {
      report(key, messageOf(error));
    }
  };
  if (data['client-ca-file']) read('clientCa', 'client-ca-file', parseCaBundle);
  // If the ConfigMap was emptied, the previous CA stays. So must its allowed names, since an empty list allows any.
  if (!data['requestheader-client-ca-file']) return trust;
  const headers = (text: string): string[] => headerNames(parseStrings(text));
  read('requestheaderClientCa', 'requestheader-client-ca-file', parseCaBundle);
  read('requestheaderAllowedNames', 'requestheader-allowed-names', parseStrings);
  read('requestheaderUsernameHeaders', 'requestheader-username-headers', headers);
  read('requestheaderUidHeaders', 'requestheader-uid-headers', headers);
  read('requestheaderGroupHeaders', 'requestheader-group-headers', headers);
  read('requestheaderExtraHeadersPrefix', 'requestheader-extra-headers-prefix', headers);
  return trust;
}

function parseStrings(text: string): string[] {
  const value: unknown = JSON.parse(text || 'null') ?? [];
  if (Array.isArray(value) && value.every((item) => typeof item === 'string')) return value;
  throw new Error('it is not a JSON list of strings');
}
