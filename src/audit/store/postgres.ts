// Connects with a URL that means what it means to psql. node-postgres reads `sslmode` in a way of its own.

import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { ConnectionOptions } from 'node:tls';
import { type Dialect, PostgresDialect } from 'kysely';
import pg from 'pg';
import type { Purpose } from './location.ts';

/** How far the server is checked: its CA and name, its CA alone, not at all, or there is no TLS. */
type Protection = 'name' | 'chain' | 'encrypted' | 'plain';

/** What each `sslmode` accepts, without and with a CA file. The first that the server allows is used. */
const SSL_MODES = new Map<string, [Protection[], Protection[]]>([
  ['disable', [['plain'], ['plain']]],
  [
    'allow',
    [
      ['plain', 'encrypted'],
      ['plain', 'chain'],
    ],
  ],
  [
    'prefer',
    [
      ['name', 'encrypted', 'plain'],
      ['name', 'chain'],
    ],
  ],
  [
    'require',
    [
      ['name', 'encrypted'],
      ['name', 'chain'],
    ],
  ],
  ['verify-ca', [['name'], ['name', 'chain']]],
  ['verify-full', [['name'], ['name']]],
  ['no-verify', [['encrypted'], ['encrypted']]],
]);
const TLS_PARAMETERS = ['ssl', 'sslmode', 'sslrootcert', 'sslcert', 'sslkey', 'uselibpqcompat'];
/** pg_hba.conf has no entry for this kind of connection, but may have one for another. */
const NO_HBA_ENTRY = '28000';

/** A server that was verified once must verify as well again, so that breaking a connection cannot downgrade it. */
const verified = new Map<string, Protection>();

function fileOf(parameters: URLSearchParams, name: string, fallback: string): string | undefined {
  const [given, usual] = [parameters.get(name), join(homedir(), '.postgresql', fallback)];
  if (given === 'system' || (!given && !existsSync(usual))) return undefined;
  return readFileSync(given || usual, 'utf8');
}

function modeOf(parameters: URLSearchParams, host: string): string {
  if (host.startsWith('/')) return 'disable';
  if (parameters.get('sslrootcert') === 'system') return 'verify-full';
  const ssl = parameters.get('ssl');
  return parameters.get('sslmode') || (ssl === 'true' || ssl === '1' ? 'verify-full' : 'prefer');
}

/** The ways to connect that the URL allows, in the order to try them. */
function candidatesOf(address: string): [Protection, pg.ClientConfig][] {
  const url = new URL(address);
  const { searchParams: parameters } = url;
  const host = parameters.get('host') ?? decodeURIComponent(url.hostname).replace(/^\[|\]$/g, '');
  const mode = modeOf(parameters, host);
  const accepted = SSL_MODES.get(mode);
  if (!accepted) throw new Error('sslmode must be disable, allow, prefer, require, verify-ca or verify-full');
  const files: ConnectionOptions =
    mode === 'disable'
      ? {}
      : {
          // Without it, Node would check the certificate of an IP address against "localhost".
          host: host || undefined,
          ca: fileOf(parameters, 'sslrootcert', 'root.crt'),
          cert: fileOf(parameters, 'sslcert', 'postgresql.crt'),
          key: fileOf(parameters, 'sslkey', 'postgresql.key'),
        };
  const ssl: Record<Protection, ConnectionOptions | false> = {
    name: files,
    chain: { ...files, checkServerIdentity: () => undefined },
    encrypted: { ...files, rejectUnauthorized: false },
    plain: false,
  };
  const connectionTimeoutMillis = Number(parameters.get('connect_timeout')) * 1000 || 10_000;
  for (const name of TLS_PARAMETERS) parameters.delete(name);
  const protections = accepted[files.ca ? 1 : 0];
  return protections
    .slice(0, protections.indexOf(verified.get(address) as Protection) + 1 || undefined)
    .map((each) => [each, { connectionString: url.href, ssl: ssl[each], connectionTimeoutMillis }]);
}

/** False when the network or the login failed, which another kind of TLS would not mend. */
function isAboutTls(error: NodeJS.ErrnoException): boolean {
  if (error instanceof pg.DatabaseError) return error.code === NO_HBA_ENTRY;
  return !error.syscall && !/timeout/.test(error.message);
}

function poolOf(config: pg.ClientConfig, purpose: Purpose): pg.Pool {
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({
    ...config,
    types,
    max: purpose === 'read' ? 4 : 1,
    application_name: 'kube-usher',
    query_timeout: purpose === 'serve' ? 30_000 : undefined,
    keepAlive: true,
  });
  // A broken connection also fails its query, which is where it is reported.
  return pool.on('error', () => undefined).on('connect', (client) => client.on('error', () => undefined));
}

export async function connectPostgres(address: string, purpose: Purpose): Promise<Dialect> {
  let failure: unknown;
  for (const [protection, config] of candidatesOf(address)) {
    const pool = poolOf(config, purpose);
    try {
      await pool.query('select 1');
      if (protection === 'name' || protection === 'chain') verified.set(address, protection);
      return new PostgresDialect({ pool });
    } catch (error) {
      await pool.end();
      failure = error;
      if (!isAboutTls(error as Error)) break;
    }
  }
  throw failure;
}
