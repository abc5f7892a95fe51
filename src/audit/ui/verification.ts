import { setImmediate as nextTurn } from 'node:timers/promises';
import type { AuditEntry } from '../query/entry.ts';
import type { Filter } from '../query/filter.ts';
import { mergedEntries } from '../query/merged-logs.ts';
import type { Keyring } from '../seal/keyring.ts';
import { storedTrail } from '../seal/stored.ts';
import type { Verification } from '../seal/verification.ts';
import { verifyTrail } from '../seal/verify.ts';
import type { PageSource } from './page-source.ts';

export interface VerifyingSource extends PageSource {
  /** Read for each check, since the cluster's keyring lists every new run. */
  keyring?(): Promise<Keyring | undefined>;
  retentionMs?: number;
}

/** SQLite is read synchronously, so other requests would wait for the whole trail. */
async function* politely(batches: AsyncIterable<AuditEntry[]>, signal: AbortSignal): AsyncGenerator<AuditEntry[]> {
  for await (const batch of batches) yield await nextTurn(batch, { signal });
}

/** Never cached: a record that is edited in place leaves no other sign that the source has changed. */
export async function verify(
  page: VerifyingSource,
  { since, until }: Filter,
  signal: AbortSignal,
): Promise<Verification> {
  const { source, alive, retentionMs, readOnceAt: now } = page;
  const options = { keyring: await page.keyring?.(), since, until, alive, retentionMs, now };
  // The temporary store hides repeats and the order of lines, so files are checked as they are.
  const reopened = page.reopen?.();
  const input = reopened ? { batches: mergedEntries(reopened) } : storedTrail(source);
  const verification = await verifyTrail({ ...input, batches: politely(input.batches, signal) }, options);
  const broken = (reopened ?? page).readings?.find(({ failure }) => failure);
  if (broken && verification.answer === 'yes') throw new Error(`${broken.name} breaks off: ${broken.failure}`);
  return verification;
}
