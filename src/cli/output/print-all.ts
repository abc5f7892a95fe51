import { print } from './terminal.ts';

const BATCH_LENGTH = 64 * 1024;

/** Prints many short texts in few writes. */
export async function printAll(texts: Iterable<string>): Promise<void> {
  let batch = '';
  for (const text of texts) {
    batch += text;
    if (batch.length < BATCH_LENGTH) continue;
    await print(batch);
    batch = '';
  }
  await print(batch);
}
