import { setImmediate as nextTurn } from 'node:timers/promises';
import { Kysely, type KyselyPlugin, sql } from 'kysely';
import { SQL_ENGINES, type SqlEngine } from './dialects.ts';
import { describeFailure, type Purpose, StoreError, type StoreLocation, TEMPORARY } from './location.ts';
import { ADDITIONS, type Addition, MIGRATIONS, type Tables } from './schema.ts';
import { requireRoom, settleVolume } from './volume.ts';

export type Db = Kysely<Tables>;

export interface Database extends Pick<SqlEngine, 'itemsOf' | 'placeholder'> {
  db: Db;
  /** Whether the store has this addition to the schema. A reader alters nothing, so an older store may not. */
  has(addition: Addition): boolean;
  /** Why a server could not make the additions. It stores records regardless. */
  additionFailure?: string;
  /** One transaction. Writers take turns, so they can neither deadlock nor give out one number twice. */
  write<T>(work: (db: Db) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

/** SQLite answers synchronously. Between its statements, other requests get a turn and libsql frees its memory. */
const TAKE_TURNS: KyselyPlugin = {
  transformQuery: ({ node }) => node,
  transformResult: ({ result }) => nextTurn(result),
};

async function recordedVersion(db: Db): Promise<number> {
  const row = await db.selectFrom('usher_migrations').select(db.fn.max('version').as('version')).executeTakeFirst();
  const version = row?.version ?? 0;
  if (version <= MIGRATIONS.length) return version;
  throw new Error(
    `it was written by a newer kube-usher (store version ${version}; this one knows ${MIGRATIONS.length}); upgrade`,
  );
}

async function hasTable(db: Db, engine: SqlEngine, name: keyof Tables): Promise<boolean> {
  return (await engine.findTable(name).execute(db)).rows.length > 0;
}

async function execute(db: Db, statements: readonly string[]): Promise<void> {
  for (const statement of statements) await sql.raw(statement).execute(db);
}

function transact<T>(pool: Db, { beginWriting }: SqlEngine, work: (db: Db) => Promise<T>): Promise<T> {
  return pool.connection().execute(async (db) => {
    try {
      await execute(db, beginWriting);
      const result = await work(db);
      await sql`commit`.execute(db);
      return result;
    } catch (error) {
      await sql`rollback`.execute(db).catch(() => undefined);
      throw error;
    }
  });
}

async function migrate(pool: Db, engine: SqlEngine, purpose: Purpose): Promise<void> {
  if ((await hasTable(pool, engine, 'usher_migrations')) && (await recordedVersion(pool)) === MIGRATIONS.length) return;
  if (purpose === 'read') throw new Error('it is not an audit store yet; a server or usher audit import sets it up');
  await transact(pool, engine, async (db) => {
    await execute(db, [
      'create table if not exists usher_migrations (version integer primary key, time bigint not null)',
    ]);
    // Another replica may have done the work while this one waited for its turn.
    let version = await recordedVersion(db);
    for (const migration of MIGRATIONS.slice(version)) {
      await execute(db, migration(engine.types));
      await db.insertInto('usher_migrations').values({ version: ++version, time: Date.now() }).execute();
    }
  });
}

async function missingAdditions(db: Db, engine: SqlEngine): Promise<Addition[]> {
  const listed = await hasTable(db, engine, 'usher_additions');
  const made = listed ? await db.selectFrom('usher_additions').select('name').execute() : [];
  return (Object.keys(ADDITIONS) as Addition[]).filter((name) => !made.some((each) => each.name === name));
}

function makeAdditions(pool: Db, engine: SqlEngine): Promise<void> {
  return transact(pool, engine, async (db) => {
    await execute(db, [
      ...engine.beginAltering,
      'create table if not exists usher_additions (name text primary key, time bigint not null)',
    ]);
    for (const name of await missingAdditions(db, engine)) {
      await execute(db, ADDITIONS[name](engine.types));
      await db.insertInto('usher_additions').values({ name, time: Date.now() }).execute();
    }
  });
}

async function prepare(
  db: Db,
  engine: SqlEngine,
  purpose: Purpose,
): Promise<Pick<Database, 'has' | 'additionFailure'>> {
  await migrate(db, engine, purpose);
  const missing = await missingAdditions(db, engine);
  const has = (addition: Addition): boolean => !missing.includes(addition);
  if (!missing.length || purpose === 'read') return { has };
  try {
    await makeAdditions(db, engine);
    return { has: () => true };
  } catch (error) {
    const additionFailure = `this version's tables cannot be added: ${(error as Error).message}`;
    if (purpose === 'serve') return { has, additionFailure };
    throw new Error(additionFailure);
  }
}

export async function openDatabase(location: StoreLocation, purpose: Purpose): Promise<Database> {
  const engine = SQL_ENGINES[location.dialect];
  const importsToFile = purpose === 'import' && location.dialect === 'sqlite' && location !== TEMPORARY;
  let opened: Db | undefined;
  try {
    const db = new Kysely<Tables>({ dialect: await engine.connect(location.address, purpose), plugins: [TAKE_TURNS] });
    opened = db;
    return {
      db,
      itemsOf: engine.itemsOf,
      placeholder: engine.placeholder,
      ...(await prepare(db, engine, purpose)),
      async write(work) {
        // A server keeps the reserve itself, since its retention must be able to use it.
        if (importsToFile) requireRoom(await settleVolume(db, location.address), 0);
        return transact(db, engine, async (connection) => {
          // In a rolling upgrade, a newer replica may have migrated the store since it was opened.
          await recordedVersion(connection);
          return work(connection);
        });
      },
      close: () => db.destroy(),
    };
  } catch (error) {
    opened?.destroy().catch(() => undefined);
    throw new StoreError(describeFailure(location, error));
  }
}
