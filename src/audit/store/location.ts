import { resolve } from 'node:path';

export interface StoreLocation {
  dialect: 'sqlite' | 'postgres';
  /** An absolute path, or a URL that may hold a password. */
  address: string;
  /** For messages: it never holds a password. */
  label: string;
}

/** `read` never creates or alters anything. `serve` gives up sooner than `import`, and keeps less in memory. */
export type Purpose = 'read' | 'import' | 'serve';

type Environment = Readonly<Record<string, string | undefined>>;

/** libpq takes each of these from a variable, such as PGSSLMODE, when the URL does not have it. */
const TLS_PARAMETERS = ['sslmode', 'sslrootcert', 'sslcert', 'sslkey'];
const EXPECTED = 'expected the path of an SQLite file, or postgres://USER:PASSWORD@HOST/DATABASE';

/** An SQLite database that lasts as long as its connection, and that no other process can open. */
export const TEMPORARY: StoreLocation = { dialect: 'sqlite', address: '', label: 'the temporary store' };

function withTlsVariables(url: URL, environment: Environment): string {
  for (const name of TLS_PARAMETERS) {
    const value = environment[`PG${name.toUpperCase()}`];
    if (value && !url.searchParams.has(name)) url.searchParams.set(name, value);
  }
  return url.href;
}

/** Its errors never quote the text, since a mistyped URL still holds its password. */
export function parseLocation(text: string, environment: Environment = {}): StoreLocation {
  if (/^postgres(ql)?:\/\//i.test(text)) {
    const url = URL.canParse(text) ? new URL(text) : undefined;
    // An unescaped / ? or # in a password moves part of it into the host, and the @ past it.
    if (
      !url ||
      `${url.pathname}${url.hash}`.includes('@') ||
      /^\?[^=]*@/.test(url.search) ||
      (url.search.includes('@') && !url.pathname)
    ) {
      throw new Error(`the store's URL is malformed: ${EXPECTED}, with any / ? # or @ in the password percent-encoded`);
    }
    return {
      dialect: 'postgres',
      address: withTlsVariables(url, environment),
      label: `postgres://${url.host}${url.pathname}`,
    };
  }
  if (!text || /:\/\/|^\s*(postgres(ql)?|sqlite|file):|:[^/\\]*@|\bpassword=|^:memory:$/i.test(text)) {
    throw new Error(`the store is not understood: ${EXPECTED}`);
  }
  return { dialect: 'sqlite', address: resolve(text), label: text };
}

/** An error that already names its store. */
export class StoreError extends Error {}

export function describeFailure({ label }: StoreLocation, error: unknown): string {
  const { message, code } = error as NodeJS.ErrnoException;
  return error instanceof StoreError ? message : `${label}: ${message || code}`;
}
