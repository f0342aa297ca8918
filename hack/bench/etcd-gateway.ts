import http from 'node:http';
import { json } from 'node:stream/consumers';
import { base64 } from '../../controlplane/kubeconfig.js';

/** Writes one key, past kube-apiserver, and returns the revision of the write. */
export function putKey(url: string, key: string, value = ''): Promise<string> {
  return callEtcd(url, 'kv/put', { key: base64(key), value: base64(value) });
}

/** Calls etcd's JSON gateway, and returns the revision in its answer. */
export async function callEtcd(url: string, method: string, body: object): Promise<string> {
  const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
    http.request(`${url}/v3/${method}`, { method: 'POST' }, resolve).on('error', reject).end(JSON.stringify(body));
  });
  const { header, message } = (await json(response)) as { header?: { revision: string }; message?: string };
  if (!header) throw new Error(`etcd refused ${method}: ${message}`);
  return header.revision;
}
