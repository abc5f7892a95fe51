// Sealed trails, written by the product's own trail on a clock that the test moves.

import type { AdmissionRecord, EventRecord } from '../../src/audit/record.ts';
import { EMPTY_KEYRING, formatKeyring, withKeys, withNewRun, withRenewal } from '../../src/audit/seal/keyring.ts';
import { generateSigningPem, parseSigningKey } from '../../src/audit/seal/keys.ts';
import { createTrail } from '../../src/audit/trail.ts';
import { call, event, START } from './sample-trail.ts';
import { logFile } from './trail-files.ts';

function bodyOf({ v, id, time, instance, seq, settings, ...body }: AdmissionRecord | EventRecord) {
  return body;
}

/** Replicas that share a key, a keyring and one log. Each record is a second after the last. */
export function sealedInstallation(options: { start?: number; retentionDays?: number; clusterName?: string } = {}) {
  const { start = START, retentionDays, clusterName } = options;
  const lines: string[] = [];
  const sink = {
    name: 'memory',
    blocking: true,
    write({ text }: { text: string }, done: () => void) {
      lines.push(...text.trimEnd().split('\n'));
      done();
    },
    close: async () => undefined,
  };
  let now = start;
  let key = parseSigningKey(generateSigningPem());
  let keyring = withKeys(EMPTY_KEYRING, [key.publicKey]);

  async function startRun(instance: string) {
    const [started, previousRun] = [now, keyring.runs.at(-1)?.instance];
    keyring = withNewRun(keyring, instance, started);
    const signer = { key: () => key, runs: () => keyring.runs.map((run) => run.instance), join: async () => undefined };
    const trail = createTrail({
      instance,
      sinks: [sink],
      onDrop() {},
      signer,
      clusterName: () => clusterName,
      now: () => new Date(now),
    });

    async function write(body: object) {
      keyring = withRenewal(keyring, { instance, started }, now);
      await trail.write({ ...trail.stamp('0123456789ab'), ...body } as EventRecord);
      now += 1000;
    }
    const note = (name: EventRecord['event'], more: Partial<EventRecord> = {}) =>
      write({ ...bodyOf(event(1, name)), ...more });

    await note('start', { previousRun, retentionDays });
    return {
      note,
      async calls(count: number, more: Partial<AdmissionRecord> = {}) {
        for (let index = 0; index < count; index++)
          await write(bodyOf(call(index, { user: { username: 'alice', groups: [] }, ...more })));
      },
      seal: () => write({ event: 'seal' }),
      stop: () => note('stop').then(trail.close),
      /** As kill -9: nothing more is written. */
      kill() {
        const count = lines.length;
        return trail.close().then(() => void lines.splice(count));
      },
    };
  }

  return {
    lines,
    startRun,
    now: () => now,
    wait(ms: number) {
      now += ms;
    },
    replaceKey() {
      key = parseSigningKey(generateSigningPem());
      keyring = withKeys(keyring, [key.publicKey]);
    },
    keyring: () => keyring,
    keyringFile: () => logFile(formatKeyring(keyring), 'keyring.pem'),
  };
}

export type SealedInstallation = ReturnType<typeof sealedInstallation>;

/** Two replicas and a rollout, with a change of settings and a new key. All three runs stop. It has 36 calls. */
export async function rollout(options?: Parameters<typeof sealedInstallation>[0]) {
  const installation = sealedInstallation(options);
  const runs = [await installation.startRun('usher-a/0001'), await installation.startRun('usher-b/0002')];
  for (let round = 0; round < 6; round++) {
    for (const run of runs) await run.calls(3);
    for (const run of runs) await run.seal();
    if (round === 1) await runs[0].note('settings');
    if (round === 2) {
      runs.push(await installation.startRun('usher-c/0003'));
      await runs.shift()?.stop();
    }
    if (round === 3) installation.replaceKey();
  }
  for (const run of runs) await run.stop();
  return installation;
}

/** For `usher serve --audit-key`. */
export function signingKeyFile() {
  return logFile(generateSigningPem(), 'audit.key');
}
