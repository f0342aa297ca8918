import { VALUES_SECRET } from '../../../apis/cozystack/types.js';
import { SECRETS } from '../../../apis/meta/builtin-types.js';
import type { JsonObject } from '../../../apis/meta/json.js';
import type { HostClient } from '../../../client/client.js';
import { withTimeout } from '../../../client/concurrency/deadline.js';
import { HostResource } from '../../../client/resource.js';
import { clusterValuesOf, type ValuesSecret } from './values.js';

/** Short enough that kubectl and Helm, which retry on our 503, get several tries in. */
const READ_TIMEOUT_MS = 3000;

/** Reads the platform's `_cluster` values live. Throws a `HostFailure` or `UnreadableValues`. */
export async function readClusterValues(host: HostClient, signal: AbortSignal): Promise<JsonObject> {
  const secrets = new HostResource<ValuesSecret>(host, SECRETS);
  const { namespace, name } = VALUES_SECRET;
  return clusterValuesOf(
    await withTimeout(signal, READ_TIMEOUT_MS, (limit) => secrets.get(namespace, name, { signal: limit })),
  );
}
