import { Kysely, sql } from 'kysely';
import { type Purpose, SQL_ENGINES, type SqlEngine } from './dialects.ts';
import { describeFailure, StoreError, type StoreLocation } from './location.ts';
import { MIGRATIONS, type Tables } from './schema.ts';

export type Db = Kysely<Tables>;

export interface Database {
  db: Db;
  /** One transaction. Writers take turns, so they can neither deadlock nor give out one number twice. */
  write<T>(work: (db: Db) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

function refuseNewer(version: number): number {
  if (version <= MIGRATIONS.length) return version;
  throw new Error(
    `it was written by a newer kube-usher (store version ${version}; this one knows ${MIGRATIONS.length}); upgrade`,
  );
}

async function recordedVersion(db: Db): Promise<number> {
  const row = await db.selectFrom('usher_migrations').select(db.fn.max('version').as('version')).executeTakeFirst();
  return refuseNewer(row?.version ?? 0);
}

async function versionOf(db: Db, { findMigrations }: SqlEngine): Promise<number> {
  return (await sql.raw(findMigrations).execute(db)).rows.length ? recordedVersion(db) : 0;
}

function transact<T>(pool: Db, { beginWriting }: SqlEngine, work: (db: Db) => Promise<T>): Promise<T> {
  return pool.connection().execute(async (db) => {
    try {
      for (const statement of beginWriting) await sql.raw(statement).execute(db);
      const result = await work(db);
      await sql`commit`.execute(db);
      return result;
    } catch (error) {
      await sql`rollback`.execute(db).catch(() => undefined);
      throw error;
    }
  });
}

async function migrate(db: Db, engine: SqlEngine): Promise<void> {
  await sql`create table if not exists usher_migrations (version integer primary key, time bigint not null)`.execute(
    db,
  );
  // Another replica may have done the work while this one waited for its turn.
  let version = await recordedVersion(db);
  for (const migration of MIGRATIONS.slice(version)) {
    for (const statement of migration(engine.types)) await sql.raw(statement).execute(db);
    await db.insertInto('usher_migrations').values({ version: ++version, time: Date.now() }).execute();
  }
}

async function prepare(db: Db, engine: SqlEngine, purpose: Purpose): Promise<void> {
  const version = await versionOf(db, engine);
  if (version === MIGRATIONS.length) return;
  if (purpose !== 'read') return transact(db, engine, (connection) => migrate(connection, engine));
  const state = version ? 'it was written by an older kube-usher' : 'it is not an audit store yet';
  throw new Error(`${state}; usher serve --audit-store or usher audit import sets it up`);
}

export async function openDatabase(location: StoreLocation, purpose: Purpose): Promise<Database> {
  const engine = SQL_ENGINES[location.dialect];
  let opened: Db | undefined;
  try {
    const db = new Kysely<Tables>({ dialect: await engine.connect(location.address, purpose) });
    opened = db;
    await prepare(db, engine, purpose);
    return {
      db,
      write: (work) =>
        transact(db, engine, async (connection) => {
          // In a rolling upgrade, a newer replica may have migrated the store since it was opened.
          await recordedVersion(connection);
          return work(connection);
        }),
      close: () => db.destroy(),
    };
  } catch (error) {
    opened?.destroy().catch(() => undefined);
    throw new StoreError(describeFailure(location, error));
  }
}
