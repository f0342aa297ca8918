import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { expect } from 'chai';
import { dump } from 'js-yaml';
import { packageFile } from '../../controlplane/system/package-files.js';
import { until } from '../support/until.js';

describe('credentials from a kubeconfig', () => {
  let loadCredentials;
  // From the build, since a worker thread cannot run TypeScript.
  before(async () => ({ loadCredentials } = await import(packageFile('dist/client/credentials.js'))));

  let folder: string;
  before(() => (folder = fs.mkdtempSync(path.join(os.tmpdir(), 'credentials-'))));
  after(() => fs.rmSync(folder, { recursive: true }));

  const write = (name: string, text: string | Buffer) => {
    fs.writeFileSync(path.join(folder, name), text);
    return path.join(folder, name);
  };
  const kubeconfig = (cluster: object, user: object) =>
    write(
      'config',
      JSON.stringify({
        'current-context': 'here',
        contexts: [{ name: 'here', context: { cluster: 'here', user: 'me' } }],
        clusters: [{ name: 'here', cluster: { server: 'https://127.0.0.1:1', ...cluster } }],
        users: [{ name: 'me', user }],
      }),
    );

  it('keeps what the file states, and follows the files that it names', async () => {
    write('me.crt', 'old certificate');
    write('me.key', 'old key');
    const credentials = await loadCredentials(
      kubeconfig(
        { 'certificate-authority-data': btoa('authority'), 'tls-server-name': 'host' },
        { 'client-certificate': 'me.crt', 'client-key': 'me.key', token: 'fixed', as: 'other' },
      ),
    );
    expect(await credentials.current()).to.deep.equal({
      tls: { ca: 'authority', cert: 'old certificate', key: 'old key', servername: 'host', rejectUnauthorized: true },
      headers: { Authorization: 'Bearer fixed', 'Impersonate-User': 'other' },
    });
    write('me.crt', 'new certificate');
    write('me.key', 'new key');
    await until('the new key', async () => (await credentials.current()).tls.key === 'new key');
    expect((await credentials.current()).tls.cert).to.equal('new certificate');
  });

  it('asks an exec plugin', async () => {
    const script = `console.log(JSON.stringify({ status: { token: 'from-plugin' } }))`;
    const exec = { command: process.execPath, args: ['-e', script] };
    const credentials = await loadCredentials(kubeconfig({}, { exec }));
    expect((await credentials.current()).headers).to.deep.equal({ Authorization: 'Bearer from-plugin' });
  });

  it('reads a file with a byte order mark, CRLF or UTF-16 as a clean one', async () => {
    write('token', 'from-file\n');
    const text = dump(JSON.parse(fs.readFileSync(kubeconfig({}, { tokenFile: 'token' }), 'utf8')));
    for (const encoding of ['utf8', 'utf16le'] as const) {
      const credentials = await loadCredentials(
        write('saved', Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, encoding)),
      );
      expect((await credentials.current()).headers).to.deep.equal({ Authorization: 'Bearer from-file' });
    }
  });

  it('takes a context from any of several files, where the first to give a name wins', async () => {
    const first = kubeconfig({ 'certificate-authority-data': btoa('authority') }, { token: 'first' });
    const second = write(
      'second',
      JSON.stringify({
        'current-context': 'anonymous',
        contexts: [{ name: 'anonymous', context: { cluster: 'here', namespace: 'theirs' } }],
        clusters: [{ name: 'here', cluster: { server: 'https://127.0.0.1:2' } }],
      }),
    );
    expect((await (await loadCredentials([first, second])).current()).headers).to.deep.equal({
      Authorization: 'Bearer first',
    });
    const chosen = await loadCredentials([first, second], 'anonymous');
    const { tls, headers } = await chosen.current();
    expect([chosen.server.port, chosen.namespace, tls.ca, headers]).to.deep.equal(['1', 'theirs', 'authority', {}]);
  });

  it('passes over an incomplete entry that is not used', async () => {
    const unused = {
      contexts: [{ name: 'other', context: { cluster: '' } }],
      clusters: [{ name: 'other', cluster: { server: '' } }],
    };
    const paths = [kubeconfig({}, { token: 'first' }), write('incomplete', JSON.stringify(unused))];
    expect((await loadCredentials(paths)).server.port).to.equal('1');
  });

  it('says why a file cannot be read, without quoting it', async () => {
    const error = await loadCredentials(write('broken', 'token: [hush')).catch((cause: Error) => cause);
    expect(error.message).to.include('cannot load the kubeconfig').and.not.include('hush');
  });
});
