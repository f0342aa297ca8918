import { once } from 'node:events';
import fs from 'node:fs';
import type { Profiler as V8 } from 'node:inspector';
import path from 'node:path';
import WebSocket from 'ws';
import { LOOPBACK } from '../../controlplane/ports.js';
import type { Daemon } from '../../controlplane/system/daemon.js';
import { until } from '../../controlplane/system/until.js';

/** Makes Node wait for a profiler before it runs anything. */
export const INSPECT_FLAG = `--inspect-wait=${LOOPBACK}:0`;

const SAMPLING_MICROSECONDS = 250;
const TOP_COUNT = 30;

/** Runs `work`, and writes a CPU profile of it: for DevTools, and as a short text. */
export type Profiler = <T>(name: string, work: () => Promise<T>) => Promise<T>;

/** Connects to the inspector of another Node process. The profiles go into `folder`. */
export async function attachProfiler(daemon: Daemon, folder: string): Promise<Profiler> {
  const socket = new WebSocket(await until('the inspector', () => /ws:\/\/\S+(?=\n)/.exec(daemon.log())?.[0]));
  await once(socket, 'open');
  // The benchmark kills the process, which resets this connection.
  socket.on('error', () => {});
  // This ends a call that is waiting for its answer.
  socket.once('close', () => socket.emit('error', new Error('the profiled process has ended')));
  await call(socket, 'Profiler.enable');
  await call(socket, 'Profiler.setSamplingInterval', { interval: SAMPLING_MICROSECONDS });

  return async (name, work) => {
    await call(socket, 'Profiler.start');
    await call(socket, 'Runtime.runIfWaitingForDebugger');
    const result = await work();
    const { profile } = await call<V8.StopReturnType>(socket, 'Profiler.stop');
    fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(path.join(folder, `${name}.cpuprofile`), JSON.stringify(profile));
    fs.writeFileSync(path.join(folder, `${name}.txt`), digest(profile));
    return result;
  };
}

/** Calls never overlap and no events are asked for, so the next message is the answer. */
async function call<T>(socket: WebSocket, method: string, params?: object): Promise<T> {
  if (socket.readyState !== WebSocket.OPEN) throw new Error('the profiled process has ended');
  socket.send(JSON.stringify({ id: 1, method, params }));
  const [data] = (await once(socket, 'message')) as [Buffer];
  const { result, error } = JSON.parse(data.toString()) as { result: T; error?: { message: string } };
  if (error) throw new Error(`the inspector refused ${method}: ${error.message}`);
  return result;
}

/** Lists the functions and the files with the most self time. */
function digest({ nodes, samples = [], timeDeltas = [] }: V8.Profile): string {
  const frames = new Map(nodes.map(({ id, callFrame }) => [id, callFrame]));
  const top = (label: (frame: V8.ProfileNode['callFrame'], file: string) => string): string => {
    const totals = new Map<string, number>();
    for (const [index, id] of samples.entries()) {
      const frame = frames.get(id);
      const key = frame ? label(frame, frame.url.replace(/^.*\/(node_modules)\/|^.*?\/dist\//, '')) : '';
      totals.set(key, (totals.get(key) ?? 0) + (timeDeltas[index] ?? 0) / 1000);
    }
    const ranked = [...totals].sort(([, a], [, b]) => b - a).slice(0, TOP_COUNT);
    return ranked.map(([key, ms]) => `${ms.toFixed(1).padStart(9)} ms  ${key}\n`).join('');
  };
  const functions = top(({ functionName, lineNumber }, file) => `${functionName} ${file}:${lineNumber + 1}`);
  return `By function\n${functions}\nBy file\n${top(({ functionName }, file) => file || functionName)}`;
}
