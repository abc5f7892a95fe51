// What sealing costs a busy replica, and how fast `usher audit verify` reads a trail.

import assert from 'node:assert/strict';
import { closeSync, openSync, rmSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { createChain } from '../../src/audit/seal/chain.ts';
import { generateSigningPem, parseSigningKey } from '../../src/audit/seal/keys.ts';
import { call, event, START } from '../../test/audit/sample-trail.ts';
import { signingKeyFile } from '../../test/audit/sealed-trail.ts';
import { logFile } from '../../test/audit/trail-files.ts';
import { scratch } from '../../test/harness/paths.ts';
import { compare } from '../load.ts';
import { atLeast, atMost, type Figure, round, timeUsher } from '../measure.ts';
import { startUsher } from '../servers.ts';
import { FACTS, JOB_CREATES, kilobytesOf } from '../workloads.ts';

const RECORDS = Number(process.env.RECORDS ?? 400_000);
/** As two replicas write when each answers two calls a second. */
const CALLS_PER_SEAL = 10;
const INSTANCES = ['kube-usher-7d9c-abcde/0a1b2c3d', 'kube-usher-7d9c-fghij/4e5f6a7b'];

const key = parseSigningKey(generateSigningPem());

function recordOf(seq: number, last: number) {
  if (seq === 1 || seq === last) return event(seq, seq === 1 ? 'start' : 'stop');
  const { v, id, time, instance, settings, ...rest } = call(seq);
  return { v, id, time, instance, seq, settings, ...(seq % (CALLS_PER_SEAL + 1) ? rest : { event: 'seal' as const }) };
}

function writeTrail(file: string, records: number): void {
  const fd = openSync(file, 'w');
  const chains = INSTANCES.map(() =>
    createChain({ key: () => key, runs: () => INSTANCES, join: async () => undefined }),
  );
  const last = Math.ceil(records / INSTANCES.length);
  for (let seq = 1; seq <= last; seq++) {
    const time = new Date(START + seq * 500).toISOString();
    const lines = INSTANCES.map((instance, index) => chains[index]({ ...recordOf(seq, last), time, instance }));
    writeSync(fd, `${lines.join('\n')}\n`);
  }
  closeSync(fd);
}

async function* verifyFigures(): AsyncGenerator<Figure> {
  const dir = scratch();
  const [large, small, store] = ['large.log', 'small.log', 'audit.db'].map((name) => join(dir, name));
  writeTrail(large, RECORDS);
  writeTrail(small, RECORDS / 4);
  await timeUsher(['audit', 'import', '--file', large, '--store', store]);
  const verify = async (...source: string[]) => {
    const result = await timeUsher(['audit', 'verify', ...source, '--key', logFile(key.publicKey)]);
    assert.equal(result.code, 0, result.head + result.stderr);
    return result;
  };
  const [file, quarter, sqlite] = [
    await verify('--file', large),
    await verify('--file', small),
    await verify('--store', store),
  ];
  yield atLeast('audit verify of a file', RECORDS / file.seconds, 100_000, 'records/s');
  yield atLeast('audit verify of SQLite', RECORDS / sqlite.seconds, 100_000, 'records/s');
  yield atMost('  peak memory, file', file.peakMiB, 200, `MiB (a quarter of the records: ${round(quarter.peakMiB)})`);
  yield atMost('  peak memory, SQLite', sqlite.peakMiB, 250, 'MiB');
  rmSync(dir, { recursive: true });
}

export async function* figures(): AsyncGenerator<Figure> {
  const [sealed, plain] = [await startUsher(FACTS, [], ['--audit-key', signingKeyFile()]), await startUsher(FACTS)];
  try {
    // Sealing costs the same for each record, so it weighs most on the smallest request.
    const [workload] = JOB_CREATES;
    const { share, rate, baselineRate } = await compare(sealed, plain, workload);
    const unit = `% (${round(rate)} against ${round(baselineRate)} a second)`;
    yield atMost(`Throughput lost to sealing, ${kilobytesOf(workload)} kB`, (1 - share) * 100, 5, unit);
  } finally {
    await Promise.all([sealed.stop(), plain.stop()]);
  }
  yield* verifyFigures();
}
