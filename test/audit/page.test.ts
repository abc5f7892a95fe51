import { once } from 'node:events';
import { get } from 'node:http';
import { text } from 'node:stream/consumers';
import type { Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { expectAccessible, goTo, hasBrowser, useBrowser } from './page-browser.ts';
import { call, jsonLines, START, sampleTrail } from './sample-trail.ts';
import { logFile } from './trail-files.ts';
import { startUi } from './ui-server.ts';

const MARKUP = '<img src=x onerror=alert(1)>';
const hostile = call(1, {
  name: MARKUP,
  namespace: 'hostile',
  user: { username: `=${MARKUP}\u202e`, groups: [] },
  time: new Date(START + 7 * 86_400_000).toISOString(),
});
const records = [...sampleTrail(400), hostile];
const calls = records.filter((record) => 'outcome' in record && !record.dryRun);
const trail = logFile(jsonLines(records));

async function serveUi(file: string) {
  const ui = await startUi(['--file', file]);
  onTestFinished(async () => void (await ui.stop()));
  return ui;
}

test('only the holder of the link gets data, the link works once, and a foreign Host is refused', async () => {
  const ui = await serveUi(trail);
  for (const path of [
    'moment',
    'writes',
    'verification',
    'overview',
    'records',
    `records/${hostile.id}`,
    'records.csv',
    'reconciliation',
  ]) {
    for (const secret of ['', ui.token]) expect((await ui.send(path, secret)).status).toBe(401);
  }
  expect((await ui.send('key', 'guess', 'POST')).status).toBe(401);
  expect((await (await ui.signIn())('overview')).status).toBe(200);
  expect((await ui.send('key', ui.token, 'POST')).status).toBe(401);

  const [response] = await once(get(ui.origin, { headers: { host: 'rebound.example' } }), 'response');
  expect([response.resume().statusCode, new URL(ui.origin).hostname]).toEqual([403, '127.0.0.1']);
});

describe.skipIf(!hasBrowser)('the page', () => {
  const browser = useBrowser();
  let ui: Awaited<ReturnType<typeof startUi>>;
  let page: Page;

  const rows = () => page.locator('tbody tr');
  const heading = (name: string | RegExp, on = page) => on.getByRole('heading', { name }).waitFor();
  const visit = (query: string) => goTo(page, `${ui.origin}/${query}`);

  beforeAll(async () => {
    ui = await startUi(['--file', trail]);
    page = await browser.open(ui.link);
  });
  afterAll(() => ui?.stop());

  test("takes the token out of the address, and shows users' text as text", async () => {
    expect(page.url()).toBe(`${ui.origin}/`);
    await heading(`${calls.length} records`);
    expect(await rows().first().innerText()).toContain(`=${MARKUP}<U+202E>`);
    expect(await page.locator('main img').count()).toBe(0);
  });

  test('works by keyboard, and keeps filters and the open record in the URL', async () => {
    await visit('');
    await page.keyboard.press('/');
    await page.keyboard.type(MARKUP);
    await page.keyboard.press('Enter');
    await heading(/^1 record$/);
    expect(new URL(page.url()).searchParams.get('name')).toBe(MARKUP);

    const focused = () => page.evaluate('document.activeElement.id');
    for (let stops = 0; stops < 30 && (await focused()) !== `row-${hostile.id}`; stops++)
      await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');
    expect(await page.getByRole('dialog').innerText()).toContain(
      `spec.template.spec.nodeSelector["kubernetes.io/os"]\n− (not set)\n+ "linux"`,
    );
    await page.keyboard.press('Escape');
    await expect.poll(() => page.url()).not.toContain('record=');
    expect(await focused()).toBe(`row-${hostile.id}`);

    await page.goBack();
    await page.reload();
    await heading(/^Job hostile\/<img/);
    expect(await page.locator('[name=name]').inputValue()).toBe(MARKUP);
  });

  test('pages through the table, and narrows the period from the chart', async () => {
    await visit('');
    await page.getByRole('link', { name: 'Older' }).first().click();
    await page.locator(`#row-${calls.at(-51)?.id}`).waitFor();
    await page.getByRole('link', { name: 'Newer' }).last().click();
    await page.locator(`#row-${hostile.id}`).waitFor();
    expect(await rows().count()).toBe(50);

    await page.locator('.plot [tabindex="0"]').focus();
    await page.keyboard.press('Home');
    await page.keyboard.press('Enter');
    expect(decodeURIComponent(page.url())).toContain('since=2026-03-02T00:00:00Z&until=2026-03-02T03:00:00Z');
    await expect.poll(() => rows().count()).toBe(calls.filter(({ time }) => time < '2026-03-02T03').length);
  });

  test('says what rules on trial would have done, and exports all of it as CSV', async () => {
    await visit('?view=trials');
    const count = (outcome: string) =>
      calls.filter((record) => 'outcome' in record && record.outcome === outcome).length;
    expect(await page.locator('.verdict').allInnerTexts()).toEqual([
      `Enforced, it would have changed ${count('would-mutate')} writes by 4 users in 6 namespaces.`,
      `Enforced, it would have refused ${count('would-deny')} writes by 1 user.`,
    ]);
    const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('Export CSV').click()]);
    const lines = (await text(await download.createReadStream())).trim().split('\r\n');
    expect(lines).toHaveLength(1 + count('would-mutate') + count('would-deny'));
  });

  test.each([
    ['?until=2026-03-02T06:00', /^Records$/],
    ['?view=trials&namespace=media', 'job-selector-labels'],
    ['?view=completeness', 'Gaps'],
    [`?namespace=hostile&record=${hostile.id}`, /^Job hostile/],
    ['?namespace=nowhere', 'Nothing is known'],
    ['?since=soon', 'That filter cannot be used'],
  ])('%s passes the accessibility check in light and dark, and fits a phone', async (query, title) => {
    await visit(query);
    await heading(title);
    await expectAccessible(page);
  });

  test('explains a used link, an empty source and a server that has gone', async () => {
    const other = await browser.open(ui.link);
    await heading('This page is private', other);
    await expectAccessible(other);
    expect(await other.locator('main').innerText()).not.toContain('billing');

    const empty = await serveUi(logFile(''));
    await other.goto(empty.link);
    await heading('No records yet', other);
    await empty.stop();
    await other.getByRole('button', { name: 'Apply' }).click();
    await heading('No answer', other);
  });
});
