import { PassThrough } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Api } from '../../cluster/api.ts';
import { type LogOptions, POD_SELECTOR, podLog, type WebhookPod, webhookPods } from '../../cluster/pod-logs.ts';
import { type LogBatch, type Logs, readLog } from './log.ts';
import { faultRemarks, newReading, type Reading } from './reading.ts';

const POLL_MS = 1000;

export interface PodLogsOptions {
  connect(): Api;
  namespace: string;
  follow?: boolean;
  /** Told what goes wrong while the logs are followed. */
  remark(text: string): void;
}

/** How far one pod's logs have been read. */
interface Progress {
  /** The restart count, and the state, of the last container that was read. */
  restarts?: number;
  state?: WebhookPod['state'];
  newest?: string;
  busy?: boolean;
  lastRemark?: string;
}

function partsToRead(pod: WebhookPod, { restarts, state, newest }: Progress, follow: boolean): LogOptions[] {
  const restarted = restarts !== pod.restarts;
  const previous = pod.hasPrevious && (restarted || (pod.state === 'waiting' && state !== 'waiting'));
  const current = pod.state === 'running' || (pod.state === 'terminated' && (restarted || state !== 'terminated'));
  return [...(previous ? [{ previous, sinceTime: newest }] : []), ...(current ? [{ follow, sinceTime: newest }] : [])];
}

function logName({ name }: WebhookPod, { previous }: LogOptions): string {
  return `pod ${name}${previous ? ' (previous container)' : ''}`;
}

export async function podLogs({ connect, namespace, follow: follows, remark }: PodLogsOptions): Promise<Logs> {
  const api = connect();
  const pods = await webhookPods(api, namespace);
  if (!pods.length) {
    const remedy = 'name the namespace with --webhook-namespace, or read a --file or a --store';
    throw new Error(`no pod in the namespace ${namespace} has the label ${POD_SELECTOR}; ${remedy}`);
  }
  const readings: Reading[] = [];
  const alive = new Map<string, boolean>();
  const progressByPod = new Map<string, Progress>();
  let following = false;

  function remarkOnce(progress: Pick<Progress, 'lastRemark'>, text: string | undefined): void {
    if (text && text !== progress.lastRemark) remark(text);
    progress.lastRemark = text ?? progress.lastRemark;
  }

  async function* readPart(pod: WebhookPod, options: LogOptions, progress: Progress): AsyncGenerator<LogBatch> {
    const reading: Reading = { ...newReading(logName(pod, options)), ofPod: true };
    if (!following) readings.push(reading);
    const running = !options.previous && pod.state === 'running';
    for await (const found of readLog(podLog(connect, pod, options), reading)) {
      for (const { record } of found.entries) {
        progress.newest = record.time;
        alive.set(record.instance, running);
      }
      if (following) remarkOnce(progress, faultRemarks(reading)[0]);
      yield found;
    }
  }

  async function* readPod(pod: WebhookPod): AsyncGenerator<LogBatch> {
    const progress = progressByPod.get(pod.uid) ?? {};
    progressByPod.set(pod.uid, progress);
    const parts = partsToRead(pod, progress, following);
    Object.assign(progress, { restarts: pod.restarts, state: pod.state, busy: true });
    for (const options of parts) yield* readPart(pod, options, progress);
    progress.busy = false;
  }

  async function watchPods(merged: PassThrough): Promise<void> {
    const listing = {};
    const pass = async (pod: WebhookPod): Promise<void> => {
      for await (const found of readPod(pod)) await new Promise((resolve) => merged.write(found, resolve));
    };
    while (!merged.destroyed) {
      try {
        for (const pod of await webhookPods(api, namespace)) if (!progressByPod.get(pod.uid)?.busy) void pass(pod);
      } catch (error) {
        remarkOnce(listing, `${(error as Error).message}; trying again`);
      }
      await sleep(POLL_MS);
    }
  }

  function follow(): AsyncIterable<LogBatch> {
    following = true;
    const merged = new PassThrough({ objectMode: true });
    void watchPods(merged);
    return merged;
  }

  return {
    label: `the logs of the pods in ${namespace}`,
    present: pods.map(readPod),
    follow: follows ? follow : undefined,
    readings,
    // While following, a container may end at any time after its last record.
    alive: (instance) => (following && alive.get(instance) ? undefined : alive.get(instance)),
  };
}
