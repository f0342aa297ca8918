/** The entry point of the thread that `readInWorker` in credentials.ts starts. */
import { parentPort, workerData } from 'node:worker_threads';
import { readContext, type KubeconfigSource } from './kubeconfig.js';

parentPort?.postMessage(await readContext(workerData as KubeconfigSource));
