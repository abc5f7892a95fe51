// The page while the trail grows, in another person's browser, and when its server stops answering.

import { once } from 'node:events';
import { appendFileSync, renameSync, writeFileSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { sql } from 'kysely';
import type { Page } from 'playwright-core';
import { describe, expect, onTestFinished, test } from 'vitest';
import type { AuditRecord } from '../../src/audit/record.ts';
import { storeSource } from '../../src/audit/store/store-source.ts';
import { addRecords } from '../../src/audit/store/write.ts';
import { createAccess } from '../../src/audit/ui/access.ts';
import { createUiApp } from '../../src/audit/ui/app.ts';
import { scratch, USHER } from '../harness/paths.ts';
import { usher } from '../harness/usher.ts';
import {
  apply,
  click,
  contentText,
  countAndRows,
  expectAccessible,
  exported,
  goTo,
  hasBrowser,
  settled,
  useBrowser,
} from './page-browser.ts';
import { call, event, jsonLines } from './sample-trail.ts';
import { rollout } from './sealed-trail.ts';
import { startService } from './service.ts';
import { entriesOf, open, useDatabases } from './sources.ts';
import { logFile } from './trail-files.ts';
import { startUi } from './ui-server.ts';

const calls = (first: number, count: number) => Array.from({ length: count }, (_, index) => call(first + index));

async function serveUi(...args: string[]) {
  const ui = await startUi(args);
  onTestFinished(async () => void (await ui.stop('SIGKILL')));
  return ui;
}

type Growing = () => Promise<{ link: string; add(records: AuditRecord[]): unknown }>;

async function growingFile(): ReturnType<Growing> {
  const file = logFile('');
  return { link: (await serveUi('--file', file)).link, add: (records) => appendFileSync(file, jsonLines(records)) };
}

/** The command reaches the service only through an API server, so the page's server runs in this process. */
async function growingService(): ReturnType<Growing> {
  const service = await startService(join(scratch(), 'audit.db'));
  const access = createAccess(() => undefined);
  const assets = join(dirname(USHER), 'audit-page');
  const server = createUiApp({ source: service.source, label: 'the audit service', access, assets }).listen(
    0,
    '127.0.0.1',
  );
  onTestFinished(async () => {
    server.close().closeAllConnections();
    await service.stop('SIGKILL');
  });
  await once(server, 'listening');
  return {
    link: `http://127.0.0.1:${(server.address() as AddressInfo).port}/#token=${access.token()}`,
    add: service.post,
  };
}

const databases = useDatabases().slice(-1);
const GROWING: [string, Growing][] = [
  ['a file', growingFile],
  ['the audit service', growingService],
  ...databases.map(([name, newStore]): [string, Growing] => [
    name,
    async () => {
      const store = await newStore();
      const database = await open(store);
      return {
        link: (await serveUi('--store', store)).link,
        add: (records) => addRecords(database, entriesOf(records)),
      };
    },
  ]),
];

describe.skipIf(!hasBrowser)('the page', () => {
  const browser = useBrowser();
  async function openPage(url: string) {
    const page = await browser.open(url);
    onTestFinished(() => page.context().close());
    return page;
  }

  test.each(GROWING)('keeps counts and rows at one moment of %s, and says when there is more', async (_name, grow) => {
    const { link, add } = await grow();
    const page = await openPage(link.replace('#', '?view=completeness#'));
    await page.getByText('Not proven: there are no records').waitFor();
    expect(await contentText(page)).toContain('No records yet');
    expect(await contentText(page)).not.toMatch(/Gaps|without a break/);

    await add([event(1, 'start'), call(2)]);
    await click(page, 'Activity');
    expect(await countAndRows(page)).toEqual([1, 1]);
    expect(await page.locator('#moment').innerText()).toMatch(/^As of \d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC\.$/);

    await add(calls(4, 2));
    await click(page, 'Completeness');
    expect(await contentText(page)).toMatch(/Gaps\s+1\s+1 record is missing \(number 3 of/);
    await click(page, /^between 2026-03-02 00:00:02 and 2026-03-02 00:00:04/);
    expect(await countAndRows(page)).toEqual([3, 3]);

    await add(calls(6, 50));
    await click(page, 'Clear', 'button');
    // These arrive late, and would sort into the second page.
    await add([call(1, { instance: 'late/1' }), call(2, { instance: 'late/1' })]);
    await page.clock.fastForward(3000);
    await page.getByText('More has been recorded since.').waitFor();
    await click(page, 'Older');
    expect([await countAndRows(page), (await exported(page)).length]).toEqual([[53, 3], 53]);
    expect(await page.locator('#news').innerText()).toContain('More has been recorded');

    await apply(page);
    await click(page, 'Older');
    expect([await countAndRows(page), await page.locator('#news').innerText()]).toEqual([[55, 5], '']);
  });

  async function answerOf(page: Page) {
    await page.locator('#verification[data-answer]').waitFor();
    return page.locator('#content > :first-child .answer').innerText();
  }

  test.each(databases)("opens Completeness with verify's answer and links, on %s", async (_name, newStore) => {
    const [store, { lines, keyringFile }] = [await newStore(), await rollout()];
    const flags = ['--store', store, '--key', keyringFile()];
    const database = await open(store);
    await addRecords(
      database,
      lines.map((text) => ({ text, record: JSON.parse(text) })),
    );
    const page = await openPage((await serveUi(...flags, '--view', 'view=completeness')).link);
    expect(await answerOf(page)).toMatch(/^Yes.* from 2026-03-02 00:00:00 UTC to /);

    const source = storeSource(database);
    const position = await source.lastPosition();
    const seal = lines.map((text) => JSON.parse(text)).find((record) => record.event === 'seal');
    await addRecords(database, entriesOf([{ ...seal, id: call(1).id, instance: 'idle/1' }]));
    expect(await source.lastPosition(), 'a seal alone is no news').toBe(position);

    const { id } = JSON.parse(lines[3] ?? '');
    await sql`update usher_records set record = replace(record, 'alice', 'bob') where id = ${id}`.execute(database.db);
    await apply(page);
    const { stdout } = await usher(['audit', 'verify', ...flags]);
    expect([await answerOf(page), stdout.slice(0, 3)]).toEqual([stdout.split('\n')[0], 'No:']);
    await expectAccessible(page);
    await click(page, 'Open the record');
    await page.getByRole('dialog').getByText(id, { exact: true }).waitFor();
    await page.keyboard.press('Escape');
    await click(page, 'See the period');
    await page.locator(`#row-${id}`).waitFor();

    await sql`update usher_records set record = 'junk' where seq = 1`.execute(database.db);
    await click(page, 'Completeness');
    expect(await answerOf(page)).toMatch(/^No:/);
  });

  test('verifies a file as it is now, and never says yes without a key', async () => {
    const { lines, keyringFile } = await rollout();
    const file = logFile(`${lines.join('\n')}\n`);
    const flags = ['--file', file, '--view', 'view=completeness'];
    const page = await openPage((await serveUi(...flags)).link);
    expect(await answerOf(page)).toMatch(/^Not proven: no public key/);
    await goTo(page, (await serveUi(...flags, '--key', keyringFile())).link);
    expect(await answerOf(page)).toMatch(/^Yes/);
    writeFileSync(file, `${lines.toSpliced(3, 1).join('\n')}\n`);
    await apply(page);
    expect(await answerOf(page)).toMatch(/^No: records are missing/);
  });

  test('reads on through a half-written line and a rotation, and says when the file has gone', async () => {
    const line = jsonLines([call(2)]);
    const file = logFile(jsonLines([call(1)]) + line.slice(0, 99));
    const page = await openPage((await serveUi('--file', file)).link);
    expect(await contentText(page)).toContain('1 unreadable record');

    appendFileSync(file, line.slice(99));
    await apply(page);
    expect([await countAndRows(page), await page.locator('.notices').count()]).toEqual([[2, 2], 0]);

    renameSync(file, `${file}.1`);
    await apply(page);
    expect(await page.locator('.notices').innerText()).toContain('no such file');
    writeFileSync(file, jsonLines(calls(3, 4)));
    await apply(page);
    expect([await countAndRows(page), await page.locator('.notices').count()]).toEqual([[6, 6], 0]);

    const twin = call(3, { name: 'forged' });
    appendFileSync(file, jsonLines([twin]));
    await apply(page);
    expect(await page.locator('.notices').innerText()).toContain(`two versions of record ${twin.id}`);
  });

  test('says that standard input was read once, and refuses a view or a key that it cannot use', async () => {
    const ui = await startUi(['--file', '-'], USHER, jsonLines([call(1)]));
    onTestFinished(async () => void (await ui.stop()));
    const page = await openPage(ui.link);
    expect(await page.locator('#moment').innerText()).toContain('Later records will not appear');
    for (const [flag, message] of [
      ['--view', '--view: expected the address of a page'],
      ['--key', 'nonesuch'],
    ]) {
      const refused = await usher(['audit', 'ui', '--file', '-', flag, 'nonesuch']);
      expect(refused).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(message) });
    }
  });

  test('warns of a period that the source does not cover, but not of a quiet last minute', async () => {
    const ago = (seq: number, minutes: number) =>
      call(seq, { time: new Date(Date.now() - minutes * 60_000).toISOString() });
    const page = await openPage((await serveUi('--file', logFile(jsonLines([ago(1, 12_000), ago(2, 2)])))).link);
    await apply(page, { since: '7d' });
    expect([await countAndRows(page), await page.locator('.notices').count()]).toEqual([[1, 1], 0]);
    await apply(page, { since: '30d' });
    expect(await page.locator('.notices').innerText()).toContain('less than the period asked for');
  });

  test("keeps a record's view through signing in, and a colleague opens it in their own page", async () => {
    const record = call(2, { name: 'a "$(b)"' });
    const file = logFile(jsonLines([call(1), record]));
    const ui = await serveUi('--file', file);
    const view = `?${new URLSearchParams({ name: record.name ?? '', record: record.id })}`;
    const drawer = { name: `Job shop/${record.name}` };

    const first = await openPage(`${ui.origin}/${view}`);
    expect(await contentText(first)).toContain('Open the latest link');
    expect(await first.getByRole('dialog').count()).toBe(0);
    const newTab = await first.context().newPage();
    await goTo(newTab, ui.link);
    for (const tab of [newTab, first]) await tab.getByRole('heading', drawer).waitFor();
    expect(newTab.url()).toBe(`${ui.origin}/${view}`);

    const second = await openPage(`${ui.origin}/${view}`);
    await second.getByLabel('Or paste it here').fill(/http\S+/.exec(ui.output.stderr)?.[0] ?? '');
    await second.keyboard.press('Enter');
    await second.getByText('Share this record').click();
    const command = await second.getByRole('dialog').locator('.share code').innerText();
    const [, shared = ''] = /^usher audit ui --view "([^"$`\\!]+)"$/.exec(command) ?? [];

    for (const address of [shared, second.url()]) {
      const colleague = await openPage((await serveUi('--file', file, '--view', address)).link);
      await colleague.getByRole('heading', drawer).waitFor();
      expect(await colleague.locator('[name=name]').inputValue()).toBe(record.name);
    }
  });

  test('says that a hung server has not answered, and goes on when it does', async () => {
    const ui = await serveUi('--file', logFile(jsonLines([call(1)])));
    const page = await openPage(ui.link);
    ui.child.kill('SIGSTOP');
    await page.getByRole('button', { name: 'Apply' }).click();
    await page.clock.fastForward(5000);
    const message = page.getByRole('alert').getByText('No answer yet');
    await message.waitFor();
    ui.child.kill('SIGCONT');
    await settled(page);
    await message.waitFor({ state: 'hidden' });
    expect(await countAndRows(page)).toEqual([1, 1]);
  });
});
