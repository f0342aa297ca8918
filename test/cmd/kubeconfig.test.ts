import fs from 'node:fs';
import { expect } from 'chai';
import { SERVICE } from '../../controlplane/pki.js';
import { testCluster, type TestCluster } from '../support/cluster.js';
import { application, appsPath } from '../support/objects.js';
import { startTunnelProxy } from '../support/tunnel-proxy.js';
import { cli } from './cli.js';

/** The cluster's certificate has this name, which only the proxy resolves. */
const HIDDEN = `${SERVICE.name}.${SERVICE.namespace}.svc`;
const NO_PROXIES = { HTTPS_PROXY: '', https_proxy: '', NO_PROXY: '', no_proxy: '' };

describe("a command's kubeconfig", () => {
  let cluster: TestCluster;
  let namespace: string;
  before(async () => {
    cluster = await testCluster();
    await cluster.server();
    namespace = await cluster.namespace();
  });

  /** Its current context leads nowhere. The context `there` leads to the cluster, as its administrator. */
  function kubeconfig(settings: object = {}) {
    const plane = cluster.controlPlane;
    const config = JSON.parse(fs.readFileSync(plane.adminKubeconfig, 'utf8'));
    const [{ context }] = config.contexts;
    config.contexts = [
      { name: 'there', context: { ...context, namespace } },
      { name: config['current-context'], context: { ...context, cluster: 'absent' } },
    ];
    Object.assign(config.clusters[0].cluster, settings);
    fs.writeFileSync(plane.file('contexts.kubeconfig'), JSON.stringify(config));
    return `--kubeconfig=${plane.file('contexts.kubeconfig')}`;
  }
  const hidden = () => ({ server: `https://${HIDDEN}:${cluster.controlPlane.port}` });

  it('gives the cluster and the namespace of --context', async () => {
    const { status, stderr } = await cli(['refresh', '--dry-run', kubeconfig(), '--context=there']);
    expect(status, stderr).to.equal(0);
    expect(stderr).to.include(`no application is selected in the namespace ${namespace}`);
  });

  for (const command of ['doctor', 'drift', 'refresh']) {
    it(`has its contexts listed when ${command} is given an unknown one`, async () => {
      const { status, stderr } = await cli([command, kubeconfig(), '--context=typo']);
      expect(status).to.equal(2);
      expect(stderr).to.include('has no context "typo": give --context with one of there, cozy-apiserver');
    });
  }

  it('is followed through its proxy-url, whatever the environment says', async () => {
    const { url, targets } = await startTunnelProxy('socks5');
    const args = ['drift', kubeconfig({ ...hidden(), 'proxy-url': url() }), '--context=there', '-n', namespace];
    const { status, stderr } = await cli(args, { env: { HTTPS_PROXY: 'ftp://unused', NO_PROXY: '*' } });
    expect(status, stderr).to.equal(0);
    expect(targets).to.include(`${HIDDEN}:${cluster.controlPlane.port}`);
  });

  it('is followed through HTTPS_PROXY if it names no proxy', async () => {
    const { url, targets } = await startTunnelProxy('http');
    const args = ['drift', kubeconfig(hidden()), '--context=there', '-n', namespace];
    const { status, stderr } = await cli(args, { env: { ...NO_PROXIES, HTTPS_PROXY: url() } });
    expect(status, stderr).to.equal(0);
    expect(targets).to.include(`${HIDDEN}:${cluster.controlPlane.port}`);
  });

  it('is refused for a proxy of another kind, without its password', async () => {
    const args = ['doctor', kubeconfig({ 'proxy-url': 'socks4://ada:hush@127.0.0.1:1' }), '--context=there'];
    const { status, stderr } = await cli(args);
    expect(status).to.equal(2);
    expect(stderr).to.include('the proxy-url of the cluster "cozy-apiserver" has the unsupported scheme "socks4"');
    expect(stderr).to.not.include('hush');
  });

  it('takes the server to its --context, through the proxy-url, worker threads included', async () => {
    const plane = cluster.controlPlane;
    const { url } = await startTunnelProxy('https', plane.pki.serving);
    const server = await cluster.startServer({
      args: [kubeconfig({ ...hidden(), 'proxy-url': url() }), '--context=there'],
    });
    try {
      const users = Object.fromEntries(Array.from({ length: 5000 }, (_, i) => [`user${i}`, { password: 'x' }]));
      const reply = await server.admin.post(
        appsPath(namespace, 'postgreses'),
        application('Postgres', 'heavy', { users }),
      );
      expect(reply.code).to.equal(201);
      expect(server.log()).to.not.include('hush');
    } finally {
      await server.kill();
    }
  });
});
