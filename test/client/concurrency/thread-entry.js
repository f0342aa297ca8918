import { parentPort, threadId } from 'node:worker_threads';
import { createBirpc } from 'birpc';

const functions = {
  id: () => threadId,
  askBack: async () => `the main thread says ${await main.greet()}`,
  exit: () => process.exit(1),
  fillHeap() {
    for (const kept = []; ;) kept.push({ index: kept.length });
  },
};

const main = createBirpc(functions, {
  post: (message) => parentPort.postMessage(message),
  on: (listener) => parentPort.on('message', listener),
});
