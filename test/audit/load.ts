import { Agent } from 'node:https';
import { job, review } from '../harness/objects.ts';
import type { startStandalone } from '../harness/usher.ts';

export type Standalone = Awaited<ReturnType<typeof startStandalone>>;

/** Old space for a server under `flood`, in MiB: a third of what is sent. */
export const SMALL_HEAP = { NODE_OPTIONS: '--max-old-space-size=64' };

/** Sends Jobs over eight connections until `count` are answered or the server is gone. Gives the ids of their records. */
export async function mutateJobs(
  server: Standalone,
  count: number,
  { padding = 0, onAnswer = (_: number) => {} } = {},
) {
  const agent = new Agent({ keepAlive: true });
  const body = JSON.stringify(review(job('load'), { userInfo: { username: 'loader', groups: ['g'.repeat(padding)] } }));
  const ids: string[] = [];
  let sent = 0;
  async function client() {
    while (sent++ < count) {
      const answer = await server.post('/mutate', body, { agent }).catch(() => undefined);
      if (!answer) return;
      onAnswer(ids.push(answer.body.response.auditAnnotations.id));
    }
  }
  await Promise.all(Array.from({ length: 8 }, client));
  agent.destroy();
  return ids;
}

/** About 200 MB of records: a server that kept them all would run out of `SMALL_HEAP`. */
export function flood(server: Standalone) {
  return mutateJobs(server, 400, { padding: 500_000 });
}

export async function dropped(server: Standalone, sink: string) {
  return Number(new RegExp(`usher_audit_dropped_total\\{sink="${sink}"\\} (\\d+)`).exec(await server.metrics())?.[1]);
}

export function loggedDrops(server: Standalone, sink: string) {
  return server.logs().filter((line) => line.msg === 'audit records were dropped' && line.sink === sink);
}
