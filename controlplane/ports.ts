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
  if (preferred && !(await bindError(preferred))) return preferred;
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const port = FIRST_PORT + Math.floor(Math.random() * PORT_COUNT);
    if (!(await bindError(port))) return port;
  }
  throw new Error(`cannot listen on any port of ${LOOPBACK}`);
}

/** Throws, and says why, unless a child process could bind the port that the user has given as `flag`. */
export async function requireFreePort(port: number, flag: string): Promise<void> {
  const error = await bindError(port);
  if (!error) return;
  const why =
    error.code === 'EADDRINUSE' ? `another program is already listening on ${LOOPBACK}:${port}` : error.message;
  throw new Error(`cannot use ${flag} ${port}: ${why}`, { cause: error });
}

async function bindError(port: number): Promise<NodeJS.ErrnoException | undefined> {
  const probe = net.createServer();
  try {
    await listen(probe, port);
  } catch (error) {
    return error as NodeJS.ErrnoException;
  }
  await once(probe.close(), 'close');
  return undefined;
}
