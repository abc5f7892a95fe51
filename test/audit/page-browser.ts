// Chromium for the tests of the audit page.

import { text } from 'node:stream/consumers';
import axe from 'axe-core';
import { type Browser, chromium, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect } from 'vitest';
import { available, onPath } from '../harness/programs.ts';

const executablePath = onPath('chromium') ?? onPath('chromium-browser') ?? onPath('google-chrome');
export const hasBrowser = available(executablePath, 'Chromium', 'install chromium');
const DESKTOP = { width: 1360, height: 900 };

export function settled(page: Page) {
  return page.locator('#content[aria-busy="false"]').waitFor();
}

export async function goTo(page: Page, url: string) {
  await page.goto(url);
  await settled(page);
}

/** One browser for a suite. A script error, or a request to another host, fails the suite. */
export function useBrowser() {
  let browser: Browser;
  const faults: string[] = [];
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath, args: ['--disable-quic'] });
  });
  afterAll(async () => {
    await browser?.close();
    expect(faults).toEqual([]);
  });
  return {
    /** Each call is another person's browser. Its clock runs, and a test can move it on instead of waiting. */
    async open(url: string) {
      const context = await browser.newContext({ viewport: DESKTOP });
      context.on('weberror', (error) => faults.push(error.error().message));
      context.on('request', (request) => request.url().includes('//127.0.0.1:') || faults.push(request.url()));
      await context.clock.install();
      const page = await context.newPage();
      await goTo(page, url);
      return page;
    },
  };
}

/** In dark on a phone, and in light on a desktop. */
export async function expectAccessible(page: Page) {
  await page.evaluate(axe.source);
  for (const [colorScheme, width] of [
    ['dark', 375],
    ['light', DESKTOP.width],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ ...DESKTOP, width });
    const { violations }: axe.AxeResults = await page.evaluate('axe.run({ resultTypes: ["violations"] })');
    expect(violations.map(({ id, nodes }) => `${id}: ${nodes[0]?.html} ${nodes[0]?.failureSummary}`)).toEqual([]);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(width);
  }
}

export async function click(page: Page, name: string | RegExp, role: 'link' | 'button' = 'link') {
  await page.getByRole(role, { name }).first().click();
  await settled(page);
}

/** Types into the form's fields, and applies them. */
export async function apply(page: Page, fields: Record<string, string> = {}) {
  for (const [name, value] of Object.entries(fields)) await page.locator(`[name=${name}]`).first().fill(value);
  await click(page, 'Apply', 'button');
}

/** The count above the chart, and the number of rows in the table. */
export async function countAndRows(page: Page) {
  const headings = await page.getByRole('heading', { name: /^[\d,]+ records?$/ }).allInnerTexts();
  return [Number(headings[0]?.replace(/\D/g, '') ?? 0), await page.locator('tbody tr').count()];
}

export function contentText(page: Page) {
  return page.locator('#content').innerText();
}

/** The rows of the CSV export, without its header. */
export async function exported(page: Page) {
  const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('Export CSV').click()]);
  return (await text(await download.createReadStream())).trim().split('\r\n').slice(1);
}
