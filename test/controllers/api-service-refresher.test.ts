import { expect } from 'chai';
import { pino } from 'pino';
import { ApiServiceRefresher } from '../../controllers/api-service-refresher.js';
import { SERVER_USER, testCluster } from '../support/cluster.js';
import { until } from '../support/until.js';

const REFRESHED = 'apps.cozystack.io/refreshed';

describe('refreshing the APIService', () => {
  for (const code of [401, 403]) {
    it(`pauses after a ${code}, says so once, and works again when the denial is over`, async () => {
      const cluster = await testCluster();
      await cluster.server();
      const proxy = await cluster.faultProxy();
      const host = cluster.hostClient({ via: proxy, user: SERVER_USER });
      const logged: string[] = [];
      const refresher = new ApiServiceRefresher(host, pino({}, { write: (line) => logged.push(line) }));
      const service = '/apis/apiregistration.k8s.io/v1/apiservices/v1alpha1.apps.cozystack.io';
      const stamp = async () => (await cluster.admin.must<any>('get', service)).metadata.annotations?.[REFRESHED];

      const denial = proxy.inject('apiservices', { code, message: 'User "us" cannot patch resource "apiservices"' }, 2);
      let tries = 0;
      await until('a try that is let through', async () => {
        tries++;
        await refresher.refreshNow();
        return proxy.seen('apiservices').length > 2;
      });
      const sent = JSON.parse(proxy.seen('apiservices')[2]!.body).metadata.annotations[REFRESHED];
      await until('the write', async () => (await stamp()) >= sent);
      host.close();
      expect([denial.hits(), logged.length]).to.deep.equal([2, 1]);
      expect(tries).to.be.above(3);
    });
  }
});
