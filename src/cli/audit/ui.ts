import { createServer } from 'node:http';
import { fileURLToPath } from 'node:url';
import { readingRemarks } from '../../audit/read/reading.ts';
import { openDatabase } from '../../audit/store/database.ts';
import { TEMPORARY } from '../../audit/store/location.ts';
import { storeSource } from '../../audit/store/store-source.ts';
import { createAccess } from '../../audit/ui/access.ts';
import { createUiApp, type UiSource } from '../../audit/ui/app.ts';
import { keepLoading } from '../../audit/ui/follow.ts';
import { listen } from '../../server/listener.ts';
import { print, remark } from '../output/terminal.ts';
import { load } from './import.ts';
import { openLogs } from './logs.ts';
import type { SourceFlags } from './options.ts';
import { openStore } from './source.ts';

const HOST = '127.0.0.1';

async function openSource(flags: SourceFlags): Promise<UiSource & { following?: () => Promise<void> }> {
  const store = await openStore(flags);
  if (store) return { ...store, remarks: [], live: false };
  const logs = await openLogs(flags);
  const database = await openDatabase(TEMPORARY, 'import');
  await load(logs, database);
  return {
    source: storeSource(database, logs.alive),
    label: logs.label,
    remarks: logs.readings.flatMap((reading) => readingRemarks(reading, true)),
    live: flags.follow === true,
    following: () => keepLoading(logs, database),
  };
}

export async function ui(flags: SourceFlags & { port: number }): Promise<void> {
  const { following, ...source } = await openSource(flags);
  const server = createServer();
  const { port } = await listen(server, { host: HOST, port: flags.port }, '--port');
  // A fragment is sent to no server and kept in no log.
  const link = (): string => `http://${HOST}:${port}/#token=${access.token()}`;
  const access = createAccess(() => remark(`That link is used up. For another browser: ${link()}`));
  const assets = fileURLToPath(new URL('audit-page', import.meta.url));
  server.on('request', createUiApp({ ...source, access, assets }));
  remark('Open this link. It works once, and Ctrl-C ends the page.');
  await print(`${link()}\n`);
  await following?.();
}
