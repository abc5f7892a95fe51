import { openDatabase } from '../store/database.ts';
import type { StoreLocation } from '../store/location.ts';
import { type StoreSource, storeSource } from '../store/store-source.ts';
import type { WriterThread } from '../store/writer-thread.ts';

/** The service's connection for queries. It follows the writer's, which may have moved to a new file or added tables. */
export function readerBeside(writer: WriterThread, location: StoreLocation): () => Promise<StoreSource> {
  let current: { openings: number; source: Promise<StoreSource> } | undefined;
  return () => {
    const { openings } = writer.status();
    if (current?.openings !== openings) {
      current?.source.then((old) => old.close()).catch(() => undefined);
      const source = openDatabase(location, 'read').then((database) => storeSource(database));
      source.catch(() => {
        if (current?.source === source) current = undefined;
      });
      current = { openings, source };
    }
    return current.source;
  };
}
