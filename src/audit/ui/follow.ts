import type { Logs } from '../read/log.ts';
import type { Database } from '../store/database.ts';
import { createLoader } from '../store/load.ts';

/** Stores each record as the logs yield it, for as long as they are followed. */
export async function keepLoading({ follow }: Logs, database: Database): Promise<void> {
  const loader = createLoader(database);
  for await (const batch of follow?.() ?? []) {
    await loader.add(batch);
    await loader.flush();
  }
}
