// The floor: the least that an aggregated server can do for a request which must reach the host. It swaps the group in
// the path for that of HelmReleases and forwards the request, with no access review, no admission and no conversion.
import fs from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import https from 'node:https';
import { parseArgs } from 'node:util';
import { APPS_GROUP, APPS_VERSION } from '../../apis/apps/release.js';
import { HELM_RELEASES } from '../../apis/helm/types.js';
import { readBytes, send } from '../../client/http.js';
import { identityOf, loadKubeConfig } from '../../client/kubeconfig.js';

const SERVED = `/apis/${APPS_GROUP}/${APPS_VERSION}`;
const BACKING = `/apis/${HELM_RELEASES.group}/${HELM_RELEASES.version}`;

const { plural: name, kind } = HELM_RELEASES;
const DISCOVERY = JSON.stringify({
  apiVersion: 'v1',
  kind: 'APIResourceList',
  groupVersion: `${APPS_GROUP}/${APPS_VERSION}`,
  resources: [{ name, singularName: '', kind, namespaced: true, verbs: ['get', 'create', 'patch'] }],
});

const { values: flags } = parseArgs({ strict: false });
const flag = (flagName: string): string => String(flags[flagName]);

const kubeconfig = loadKubeConfig({ paths: [flag('kubeconfig')] });
const host = kubeconfig.getCurrentCluster()?.server;
const identity = await identityOf(kubeconfig);
const agent = new https.Agent({ keepAlive: true, ...identity.tls });

async function forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const {
    method,
    url = '',
    headers: { 'content-type': type },
  } = request;
  const body = method === 'GET' ? undefined : await readBytes(request);
  const headers = type ? { ...identity.headers, 'content-type': type } : identity.headers;
  const target = new URL(url.replace(SERVED, BACKING), host);
  const answer = await send(target, { agent, method, headers, body, shouldResend: () => method === 'GET' });
  reply(response, answer.statusCode ?? 502, await readBytes(answer));
}

function reply(response: ServerResponse, code: number, body: string | Buffer): void {
  response.statusCode = code;
  response.setHeader('content-type', 'application/json').end(body);
}

function serve(request: IncomingMessage, response: ServerResponse): void {
  const [path = ''] = (request.url ?? '').split('?');
  if (path.startsWith(`${SERVED}/`)) forward(request, response).catch(() => response.destroy());
  else if (path === SERVED) reply(response, 200, DISCOVERY);
  else reply(response, path === '/readyz' ? 200 : 404, '{}');
}

const tls = { cert: fs.readFileSync(flag('tls-cert-file')), key: fs.readFileSync(flag('tls-private-key-file')) };
// kube-apiserver must be the one to close an idle connection, or a request could race with that.
https.createServer({ ...tls, keepAliveTimeout: 0 }, serve).listen(Number(flag('secure-port')), flag('bind-address'));
