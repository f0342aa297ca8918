import type { HostClient } from '../../../client/client.js';
import type { Resource } from '../../generic/resource.js';
import { writeOnEitherThread, type Workers } from '../../generic/store/cached-resource.js';
import type { StoreOptions } from '../../generic/store/pipeline.js';
import { Store } from '../../generic/store/store.js';
import { TAP_INFO } from './info.js';
import { tapReader } from './reader.js';
import { TapStorage } from './storage.js';
import { TAPS } from './strategy.js';

/** The repositories of packages, for the dashboard's marketplace. */
export function tapsResource(parts: { host: HostClient; storeOptions: StoreOptions; workers: Workers }): Resource {
  const { host, storeOptions, workers } = parts;
  const store = new Store(TAPS, new TapStorage(host), storeOptions);
  const worker = workers.forResource(TAP_INFO);
  return {
    info: TAP_INFO,
    reader: tapReader(host),
    writer: { write: (context, call) => writeOnEitherThread({ store, worker }, context, call) },
  };
}
