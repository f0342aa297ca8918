import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { gunzipSync } from 'node:zlib';
import { stringify } from '../../apis/meta/json.js';
import type { ApiClient } from '../../controlplane/api-client.js';
import type { Sample } from './results.js';

export interface LoadRequest {
  path: string;
  method?: string;
  /** A string is sent as it is, and anything else as JSON. */
  body?: unknown;
  headers?: Record<string, string>;
}

export interface TimedResponse extends Sample {
  code: number;
  /** Inflates and parses the body, after the clock has stopped. */
  json<T>(): T;
}

/** Sends the same headers to every contender, and times a request up to the last byte of its answer. */
export class LoadClient {
  readonly #client: ApiClient;

  constructor(client: ApiClient, gzip: boolean) {
    const headers = { 'user-agent': 'cozy-apiserver-bench/v1', accept: 'application/json, */*' };
    this.#client = client.with(gzip ? { ...headers, 'accept-encoding': 'gzip' } : headers);
  }

  /** Throws unless the request succeeds, since a refusal is quick and must never count as a sample. */
  async time(request: LoadRequest): Promise<TimedResponse> {
    const answer = await this.attempt(request);
    if (answer.code < 300) return answer;
    throw new Error(`${request.method ?? 'GET'} ${request.path}: ${answer.code} ${stringify(answer.json())}`);
  }

  async read<T>(path: string): Promise<T> {
    return (await this.time({ path })).json<T>();
  }

  async attempt({ method = 'GET', path, body, headers }: LoadRequest): Promise<TimedResponse> {
    const payload = body === undefined || typeof body === 'string' ? body : stringify(body);
    const chunks: Buffer[] = [];
    const start = performance.now();
    const response = await this.#client.open(method, path, payload, headers);
    response.on('data', (chunk: Buffer) => chunks.push(chunk));
    await once(response, 'end');
    return {
      ms: performance.now() - start,
      bytes: chunks.reduce((sum, chunk) => sum + chunk.length, 0),
      code: response.statusCode ?? 0,
      json: <T>() => parse(Buffer.concat(chunks), response) as T,
    };
  }

  async stream(path: string): Promise<IncomingMessage> {
    const response = await this.#client.open('GET', path);
    if (response.statusCode === 200) return response;
    response.destroy();
    throw new Error(`GET ${path}: ${response.statusCode}`);
  }
}

function parse(bytes: Buffer, { headers }: IncomingMessage): unknown {
  const text = (headers['content-encoding'] === 'gzip' ? gunzipSync(bytes) : bytes).toString();
  return headers['content-type']?.includes('json') ? JSON.parse(text) : text;
}
