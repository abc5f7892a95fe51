import { createServer } from 'node:http';
import { fileURLToPath } from 'node:url';
import { openDatabase } from '../../audit/store/database.ts';
import { TEMPORARY } from '../../audit/store/location.ts';
import { createAccess } from '../../audit/ui/access.ts';
import { createUiApp } from '../../audit/ui/app.ts';
import { logsPageSource, type PageSource } from '../../audit/ui/page-source.ts';
import { viewOf } from '../../audit/ui/query.ts';
import { listen } from '../../server/listener.ts';
import { print, remark } from '../output/terminal.ts';
import { load } from './import.ts';
import { type KeyFlags, keyringOf } from './keyring.ts';
import { openLogs } from './logs.ts';
import type { SourceFlags } from './options.ts';
import { openStore } from './source.ts';

const HOST = '127.0.0.1';

async function openSource(flags: SourceFlags): Promise<PageSource> {
  const store = await openStore(flags);
  if (store) return store;
  const logs = await openLogs(flags);
  return logsPageSource({ logs, files: flags.file, database: await openDatabase(TEMPORARY, 'import'), load });
}

export async function ui(flags: KeyFlags & { port: number; view?: string; auditRetention?: number }): Promise<void> {
  const view = viewOf(flags.view ?? '');
  const keyring = () => keyringOf(flags);
  // A mistyped --key should fail now, not when Completeness is opened.
  if (flags.key) await keyring();
  const source = await openSource(flags);
  const server = createServer();
  const { port } = await listen(server, { host: HOST, port: flags.port }, '--port');
  // The token is in the fragment, which a browser never sends to a server.
  const link = (query = ''): string => `http://${HOST}:${port}/${query}#token=${access.token()}`;
  const access = createAccess(() => remark(`That link is used up. For another browser: ${link()}`));
  const assets = fileURLToPath(new URL('audit-page', import.meta.url));
  server.on('request', createUiApp({ ...source, keyring, retentionMs: flags.auditRetention, access, assets }));
  remark('Open this link. It works once, and Ctrl-C ends the page.');
  await print(`${link(view)}\n`);
  await source.follow?.();
}
