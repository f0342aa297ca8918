import { once } from 'node:events';
import net from 'node:net';

export const LOOPBACK = '127.0.0.1';

/** Starts a server on loopback, and returns its port. */
export async function listen(server: net.Server, port = 0): Promise<number> {
  await once(server.listen(port, LOOPBACK), 'listening');
  return (server.address() as net.AddressInfo).port;
}

// These lie below the kernel's ephemeral range, where an outgoing connection could take a port before it is bound.
const FIRST_PORT = 20_000;
const PORT_COUNT = 12_000;
const MAX_TRIES = 100;

/** A port for a child process to bind: `preferred`, if that is free. */
export async function freePort(preferred?: number): Promise<number> {
  if (preferred && (await isFree(preferred))) return preferred;
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const port = FIRST_PORT + Math.floor(Math.random() * PORT_COUNT);
    if (await isFree(port)) return port;
  }
  throw new Error(`cannot listen on any port of ${LOOPBACK}`);
}

async function isFree(port: number): Promise<boolean> {
  const probe = net.createServer();
  try {
    await listen(probe, port);
  } catch {
    return false;
  }
  await once(probe.close(), 'close');
  return true;
}
