import { setTimeout as sleep } from 'node:timers/promises';
import { atMost, type Figure, median, memoryOf } from '../measure.ts';
import { startUsher } from '../servers.ts';

export async function* figures(): AsyncGenerator<Figure> {
  const runs: [number, number][] = [];
  for (let run = 0; run < 5; run++) {
    const usher = await startUsher();
    await sleep(1000);
    runs.push([usher.startSeconds, memoryOf(usher.pid)]);
    await usher.stop();
  }
  yield atMost('Standalone, from start to the first answer', median(runs.map(([seconds]) => seconds)), 0.5, 's');
  yield atMost('Standalone, idle', median(runs.map(([, memory]) => memory)), 85, 'MiB');
}
