/** A thread that reads one kubeconfig and ends, so that the server does not keep client-node in its heap. */
import { parentPort, workerData } from 'node:worker_threads';
import { readContext } from './kubeconfig.js';

parentPort?.postMessage(await readContext(workerData as string | undefined));
