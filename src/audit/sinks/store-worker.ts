import { parentPort, workerData } from 'node:worker_threads';
import { createWriter } from '../store/writer.ts';
import type { WorkerMessage, WorkerTask } from '../store/writer-thread.ts';

const post = (message: WorkerMessage): void => parentPort?.postMessage(message);
const writer = createWriter(workerData, post);

parentPort?.on('message', (task: WorkerTask) => {
  const done = task === null ? writer.close().then(() => undefined) : writer.add(task);
  done.then(
    (stored) => post({ reply: { stored } }),
    ({ message }: Error) => post({ reply: { failure: message } }),
  );
});
