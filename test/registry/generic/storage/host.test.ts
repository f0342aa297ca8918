import { HELM_RELEASES } from '../../../../apis/helm/types.js';
import { HostResource } from '../../../../client/resource.js';
import { WatchCache } from '../../../../registry/generic/cacher/watch-cache.js';
import { HostStorage } from '../../../../registry/generic/storage/host.js';
import { testCluster } from '../../../support/cluster.js';
import { testTelemetry } from '../../../support/telemetry.js';
import { storageContract } from './contract.js';

describe('the storage on the host', () => {
  const lifetime = new AbortController();
  let storage: HostStorage<any>;

  before(async () => {
    const source = new HostResource((await testCluster()).hostClient(), HELM_RELEASES);
    const cache = new WatchCache(source, testTelemetry(), { partitionsOf: () => ['all'] });
    cache.start(lifetime.signal);
    await cache.whenCurrent(lifetime.signal);
    storage = new HostStorage(source, { cache });
  });
  after(() => lifetime.abort());

  storageContract(async () => ({ storage, namespace: await (await testCluster()).namespace() }));
});
