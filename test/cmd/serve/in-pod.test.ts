import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'chai';
import { LOOPBACK } from '../../../controlplane/ports.js';
import { SERVER_ACCOUNT } from '../../../controlplane/server-account.js';
import { testCluster } from '../../support/cluster.js';
import { application, appsPath } from '../../support/objects.js';
import { until } from '../../support/until.js';

describe('a server in a Pod', () => {
  it("works with the Pod's service account alone, and follows its renewed token", async () => {
    const cluster = await testCluster();
    const [plane, proxy, namespace] = [cluster.controlPlane, await cluster.faultProxy(), await cluster.namespace()];
    const volume = fs.mkdtempSync(path.join(plane.directory, 'pod-'));
    const renewToken = async () => {
      const token = await plane.serviceAccountToken(SERVER_ACCOUNT.namespace, SERVER_ACCOUNT.name);
      fs.writeFileSync(path.join(volume, 'next'), token);
      fs.renameSync(path.join(volume, 'next'), path.join(volume, 'token'));
      return token;
    };
    fs.writeFileSync(path.join(volume, 'ca.crt'), plane.pki.ca.cert);
    await renewToken();
    const server = await cluster.startServer({
      args: ['--kubeconfig=', '--authentication-kubeconfig=', '--authorization-kubeconfig='],
      env: {
        KUBERNETES_SERVICE_HOST: LOOPBACK,
        KUBERNETES_SERVICE_PORT: String(proxy.port),
        POD_VOLUME: volume,
        NODE_OPTIONS: `--import=${new URL('pod-volume.js', import.meta.url)}`,
      },
    });
    try {
      const apps = appsPath(namespace, 'postgreses');
      await server.admin.must('post', apps, application('Postgres', 'db', {}));
      expect((await server.as('stranger').get(apps)).code).to.equal(403);
      const renewed = `Bearer ${await renewToken()}`;
      await until('the new token', async () => {
        await server.admin.must('get', `${apps}/db`);
        return proxy.seen('/postgres-db').at(-1)?.headers.authorization === renewed;
      });
    } finally {
      await server.kill();
    }
  });
});
