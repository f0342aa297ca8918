import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import tls from 'node:tls';
import { expect } from 'chai';
import { issueServing } from '../../../apiserver/serving/issue-certificates.js';
import { SERVER_ACCOUNT } from '../../../controlplane/server-account.js';
import { packageFile } from '../../../controlplane/system/package-files.js';
import { ApiClient, testCluster, type TestCluster } from '../../support/cluster.js';
import { application, APPS, appsPath } from '../../support/objects.js';
import { run } from '../../support/run.js';
import { until } from '../../support/until.js';

const cli = (...args: string[]) =>
  run(process.execPath, [packageFile('dist/cmd/main.js'), ...args], { env: { KUBERNETES_SERVICE_HOST: '' } });

describe('the command line', () => {
  it('prints its version and its help', async () => {
    const [version, help, serveHelp] = await Promise.all([cli('--version'), cli('--help'), cli('serve', '--help')]);
    expect(version.stdout.trim()).to.equal(JSON.parse(fs.readFileSync(packageFile('package.json'), 'utf8')).version);
    expect(help.stdout)
      .to.match(/^ {2}serve /m)
      .and.match(/^ {2}dev /m);
    expect(serveHelp.stdout).to.include('--helmrelease-interval').and.include('COZY_APISERVER_');
  });

  const mistakes: [string[], string][] = [
    [['--helmrelease-interval=1d'], 'invalid value "1d" for --helmrelease-interval'],
    [['serve', '--audit-log-path=-'], '--audit-log-path is not supported'],
    [['sevre'], "unknown command 'sevre'"],
    [[], 'not running in a cluster: give --kubeconfig'],
    [['--kubeconfig=none', '--tls-cert-file=no.crt', '--tls-private-key-file=no.key'], 'cannot serve with no.crt'],
  ];
  for (const [args, message] of mistakes) {
    it(`stops on [${args.join(' ')}], with one line that says why`, async () => {
      const { status, stderr } = await cli(...args);
      expect(status).to.equal(1);
      expect(stderr.trim()).to.include(message).and.not.include('\n');
    });
  }
});

describe('a running server', () => {
  let cluster: TestCluster;
  before(async () => (cluster = await testCluster()));

  it('renews its certificate and its own token with no restart', async () => {
    const plane = cluster.controlPlane;
    const [certFile, keyFile, tokenFile] = ['crt', 'key', 'token'].map((type) => plane.file(`renewed.${type}`));
    const newToken = () => plane.serviceAccountToken(SERVER_ACCOUNT.namespace, SERVER_ACCOUNT.name);
    fs.copyFileSync(plane.pki.serving.certFile, certFile);
    fs.copyFileSync(plane.pki.serving.keyFile, keyFile);
    fs.writeFileSync(tokenFile, await newToken());
    const proxy = await cluster.faultProxy();
    const kubeconfig = plane.kubeconfig('renewed', { token: '' }, { server: proxy.url });
    fs.writeFileSync(
      kubeconfig,
      fs.readFileSync(kubeconfig, 'utf8').replace('"token": ""', '"tokenFile": "renewed.token"'),
    );
    const server = await cluster.startServer({
      args: [`--tls-cert-file=${certFile}`, `--tls-private-key-file=${keyFile}`, `--kubeconfig=${kubeconfig}`],
    });
    const shown = async () => {
      const socket = tls.connect({ host: '127.0.0.1', port: server.port, ca: plane.pki.ca.cert });
      await once(socket, 'secureConnect');
      const { fingerprint256 } = socket.getPeerCertificate();
      socket.destroy();
      return fingerprint256;
    };

    const before = await shown();
    const renewed = await issueServing(plane.pki.ca, ['127.0.0.1']);
    fs.writeFileSync(certFile, renewed.cert);
    await until('the mismatch to be logged', () => server.log().includes('the key does not match'));
    expect(await shown()).to.equal(before);
    fs.writeFileSync(keyFile, renewed.key);
    await until(
      'the new certificate',
      async () => (await shown()) === new X509Certificate(renewed.cert).fingerprint256,
    );

    const token = await newToken();
    fs.writeFileSync(tokenFile, token);
    await until('the new token', async () => {
      expect((await server.admin.get(`${appsPath('default', 'postgreses')}/none`)).code).to.equal(404);
      return proxy.requests.some(({ headers }) => headers.authorization === `Bearer ${token}`);
    });
    await server.stop();
  });

  it('makes a certificate of its own, and is alive but unready while the host is away', async () => {
    const folder = cluster.controlPlane.file('self-signed');
    const proxy = await cluster.faultProxy();
    proxy.inject({}, { code: 503 });
    const args = ['--tls-cert-file=', '--tls-private-key-file=', `--cert-dir=${folder}`];
    const server = await cluster.startServer({ args, via: proxy, ready: false });
    const ca = await until('the certificate', () => fs.readFileSync(`${folder}/apiserver.crt`, 'utf8'));
    expect(fs.statSync(`${folder}/apiserver.key`).mode & 0o077).to.equal(0);
    const prober = new ApiClient(server.port, { ca });
    await until('the server to live', async () => (await prober.get('/livez')).code === 200);
    expect((await prober.get('/readyz')).text).to.include('[-]authentication failed');

    const { cert, key } = cluster.controlPlane.pki.frontProxy;
    const aggregator = new ApiClient(server.port, { ca, cert, key }, server.admin.headers);
    expect(await aggregator.get(APPS)).to.nested.include({ code: 503, 'headers.retry-after': '1' });
    proxy.clear();
    await until('the API', async () => (await aggregator.get(APPS)).code === 200);
    await server.stop();
  });

  it('exits with the remedy if it may not read the authentication ConfigMap', async () => {
    const server = await cluster.startServer({ user: 'powerless', ready: false });
    expect(await server.process.exited).to.equal('exited with code 1');
    expect(server.log()).to.include('bind the Role extension-apiserver-authentication-reader');
  });

  it('hands over to another replica on SIGTERM, and fails no request', async () => {
    const path = appsPath(await cluster.namespace(), 'postgreses');
    const [old, next] = await Promise.all([
      cluster.startServer({ args: ['--shutdown-delay-duration=3s'] }),
      cluster.server(),
    ]);
    const events = (await old.admin.open('GET', `${path}?watch=1`)).toArray();
    let target = old;
    let running = true;
    const codes: number[] = [];
    const clients = ['a', 'b', 'c'].map(async (client) => {
      for (let n = 0; running; n++) {
        const body = application('Postgres', `${client}${n}`, {}, { annotations: { note: 'hunter2' } });
        codes.push((await target.admin.post(path, body)).code);
      }
    });
    await until('some creates', () => codes.length > 5);

    const stopped = old.stop();
    await until('readiness to fail', async () => (await old.anonymous.get('/readyz')).text.includes('[-]shutdown'));
    const inDelay = codes.length;
    await until('creates in the delay', () => codes.length > inDelay + 3);
    target = next;
    const handedOver = codes.length;
    await until('creates on the other replica', () => codes.length > handedOver + 3);
    running = false;
    await Promise.all([stopped, ...clients]);

    expect(new Set(codes)).to.deep.equal(new Set([201]));
    expect(old.process.exitCode).to.equal(0);
    expect(Buffer.concat(await events).toString())
      .to.include('"ADDED"')
      .and.not.include('"ERROR"');
    const lines = old
      .log()
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(lines.find(({ verb }) => verb === 'create')).to.include({
      user: 'admin',
      resource: 'postgreses',
      code: 201,
    });
    expect(lines.at(-1).msg).to.equal('stopped');
    expect(old.log()).to.not.include('hunter2');
  });
});
