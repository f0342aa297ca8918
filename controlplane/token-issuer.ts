import { randomUUID } from 'node:crypto';
import http from 'node:http';
import { json } from 'node:stream/consumers';
import type { UserInfo } from '../apis/meta/types.js';
import { listen, LOOPBACK } from './ports.js';

/** A token webhook, so that users can be made at any time. kube-apiserver reads its token file only at start. */
export class TokenIssuer {
  readonly #users = new Map<string, UserInfo>();
  readonly #server = http.createServer((request, response) => {
    this.#review(request, response).catch(() => response.destroy());
  });

  /** Returns the webhook's URL. */
  async start(): Promise<string> {
    return `http://${LOOPBACK}:${await listen(this.#server)}`;
  }

  issue(user: UserInfo): string {
    const token = randomUUID();
    this.#users.set(token, user);
    return token;
  }

  stop(): void {
    this.#server.close().closeAllConnections();
  }

  async #review(request: http.IncomingMessage, response: http.ServerResponse): Promise<void> {
    type TokenReview = { apiVersion: string; kind: string; spec: { token: string } };
    const { apiVersion, kind, spec } = (await json(request)) as TokenReview;
    const user = this.#users.get(spec.token);
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ apiVersion, kind, status: { authenticated: user !== undefined, user } }));
  }
}
