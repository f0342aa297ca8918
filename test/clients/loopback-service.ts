import net from 'node:net';
import { listen, LOOPBACK } from '../../controlplane/ports.js';

/** As kube-proxy does, it hands each new connection to the next endpoint, and leaves open connections alone. */
export class LoopbackService {
  /** Ports on loopback. */
  readonly endpoints = new Set<number>();
  readonly #server = net.createServer({ allowHalfOpen: true, noDelay: true }, (client) => this.#forward(client));
  readonly #clients = new Set<net.Socket>();
  #turn = 0;

  /** Gives its port. */
  start() {
    return listen(this.#server);
  }

  /** The next connection goes to it. */
  add(port: number) {
    this.#turn = this.endpoints.add(port).size - 1;
  }

  stop() {
    this.#server.close();
    for (const client of this.#clients) client.destroy();
  }

  #forward(client: net.Socket) {
    const port = [...this.endpoints][this.#turn++ % this.endpoints.size];
    if (port === undefined) return void client.resetAndDestroy();
    const endpoint = net.connect({ host: LOOPBACK, port, allowHalfOpen: true, noDelay: true });
    this.#clients.add(client);
    client.once('close', () => this.#clients.delete(client));
    client.on('error', () => {}).once('close', () => endpoint.destroy());
    endpoint.on('error', () => client.destroy());
    client.pipe(endpoint).pipe(client);
  }
}

export function acceptsConnections(port: number) {
  return new Promise<boolean>((resolve) => {
    const socket = net.connect(port, LOOPBACK).once('error', () => resolve(false));
    socket.once('connect', () => {
      socket.destroy();
      resolve(true);
    });
  });
}
