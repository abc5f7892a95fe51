// The page must find what it shows, and show what it was asked for.

import type { Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { AdmissionRecord } from '../../src/audit/record.ts';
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
import { call, event, jsonLines, START } from './sample-trail.ts';
import { useDatabases } from './sources.ts';
import { logFile } from './trail-files.ts';
import { startUi } from './ui-server.ts';

const user = (username: string) => ({ user: { username, groups: [] } });
const mutated = call(1).findings;
const wouldLabel = {
  rule: 'job-selector-labels',
  mode: 'audit',
  outcome: 'would-mutate',
  reason: 'no labels',
  override: { index: 2, reason: 'rolling out' },
} as const;
const denial = { rule: 'nodegroup-status', mode: 'enforce', outcome: 'denied', reason: 'too many' } as const;

const CALLS: Partial<AdmissionRecord>[] = [
  ...Array.from({ length: 60 }, (_, index) => ({ name: `export-ledger-${index}`, namespace: `team-${index % 8}` })),
  { name: undefined, generateName: 'nightly-', ...user('CN=alice,O=ops') },
  { name: undefined, ...user('bob\u202e') },
  { name: 'both', findings: [...mutated, wouldLabel], ...user('system:serviceaccount:argo:workflows') },
  { name: 'workers', kind: 'NodeGroup', namespace: undefined, outcome: 'denied', findings: [denial], changes: [] },
  { name: 'rehearsal', dryRun: true },
];
const calls = CALLS.map((more, index) => call(index + 2, more));
const trail = [
  event(
    1,
    'start',
    {},
    {
      rules: { 'job-selector-labels': 'audit' },
      overrides: [{ rules: ['job-status'], namespaces: ['shop'], mode: 'audit' }],
    },
  ),
  ...calls,
];
const VISIBLE = calls.length - 1;
// The page's other tests run on SQLite.
const databases = useDatabases().slice(-1);

/** What the API server logs of a write whose path a mesh's webhook changed. */
function apiEvent(second: number, resource: string, name: string, more = {}) {
  const time = new Date(START + second * 1000).toISOString();
  const mesh = { configuration: 'mesh', webhook: 'mesh.example.com' };
  const patch = [{ op: 'add', path: '/metadata/annotations/mesh.io~1<img src=x>', value: 'hunter2' }];
  return {
    ...{
      kind: 'Event',
      apiVersion: 'audit.k8s.io/v1',
      auditID: `a${second}`,
      stage: 'ResponseComplete',
      verb: 'create',
    },
    ...{ requestReceivedTimestamp: time, stageTimestamp: time, responseStatus: { code: 201 }, ...user('carol') },
    objectRef: { resource, namespace: 'team-0', name },
    annotations: {
      'mutation.webhook.admission.k8s.io/round_0_index_1': JSON.stringify({ ...mesh, mutated: true }),
      'patch.webhook.admission.k8s.io/round_0_index_1': JSON.stringify({ ...mesh, patch }),
      ...more,
    },
  };
}
const apiLog = [
  apiEvent(2, 'jobs', 'export-ledger-0', { 'jobs.kube-usher.io/id': calls[0]?.id }),
  apiEvent(3, 'secrets', 'token'),
];

describe.skipIf(!hasBrowser)('the page', () => {
  const browser = useBrowser();

  describe.each(databases)('on %s', (_name, newStore) => {
    let ui: Awaited<ReturnType<typeof startUi>>;
    let page: Page;
    let store: string;
    const visit = (query: string) => goTo(page, `${ui.origin}/${query}`);
    const values = (name: string) =>
      page
        .locator(`[name=${name}]:is(:not([type=checkbox]), :checked)`)
        .evaluateAll((inputs) => inputs.map(({ value }) => value));

    beforeAll(async () => {
      store = await newStore();
      expect(
        (await usher(['audit', 'import', '--store', store, '--file', logFile(jsonLines([...trail, ...apiLog]))])).code,
      ).toBe(0);
      ui = await startUi(['--store', store]);
      page = await browser.open(ui.link);
    });
    afterAll(() => Promise.all([page?.close(), ui?.stop()]));

    test('finds part of a name, and any name or user as the page shows it', async () => {
      for (const [fields, count] of [
        [{ name: 'export-ledger' }, 60],
        [{ name: ' Ledger-5 ' }, 11],
        [{ name: '"export-ledger-5"' }, 1],
        [{ name: 'nightly-*' }, 1],
        [{ name: '(no name)' }, 1],
        [{ name: 'NodeGroup workers' }, 1],
        [{ name: 'Job team-1/export-ledger-9' }, 1],
        [{ name: '%' }, 0],
        [{ user: 'argo:workflows' }, 1],
        [{ user: 'SA argo:workflows' }, 1],
        [{ user: 'CN=alice,O=ops' }, 1],
        [{ user: 'bob<U+202E>' }, 1],
        [{ namespace: '(none)' }, 1],
        [{ until: '2026-03-02 00:00:05 UTC' }, 3],
      ] as const) {
        await apply(page, { name: '', user: '', namespace: '', kind: '', ...fields });
        expect(await countAndRows(page), JSON.stringify(fields)).toEqual([count, Math.min(count, 50)]);
      }
    });

    test('opens a record by the short id that list prints, from the URL or the form', async () => {
      const { stdout } = await usher(['audit', 'list', '--store', store, '--name', 'workers']);
      const id = /\b[0-9a-f]{8}\b/.exec(stdout)?.[0] ?? '';
      const drawer = page.getByRole('dialog').getByRole('heading', { name: 'NodeGroup workers' });
      await visit(`?record=${id}`);
      await drawer.waitFor();
      await visit('');
      await apply(page, { name: id });
      await drawer.waitFor();
      await visit('?record=ffffffff');
      await page.getByRole('dialog').getByText('has an id that starts with ffffffff').waitFor();
    });

    test('shows the outcome and reason of the rule that was asked about, when two acted', async () => {
      for (const query of ['?view=trials', '?rule=job-selector-labels', '?outcome=would-mutate']) {
        await visit(query);
        expect(await page.locator('tbody').innerText()).toMatch(/would-mutate.*both.*job-selector-labels no labels/s);
        expect(await contentText(page)).not.toMatch(/\bmutated|no OS chosen/);
        expect(await page.locator('.plot .would-mutate').count()).toBe(1);
      }
      await click(page, 'both');
      await page.getByRole('dialog').getByText('overrides[2] in the settings: rolling out').waitFor();
    });

    test('never answers a mistyped or idle filter with good news', async () => {
      for (const [query, expected] of [
        ['namespace=shpo', /Nothing is known of that namespace.*“shpo”. Known: shop/s],
        ['rule=job-selector-lables', /Nothing is known of that rule.*Known: job-selector-labels/s],
        ['user=mallory', /Nothing is known of that user/],
        ['rule=job-os-label', /That rule was not on trial.*job-os-label \(enforce\)/s],
        ['rule=job-status', /No trial is on record.*job-status \(audit, by an override\)/s],
        ['since=2026-04-01', /No records from this period/],
        ['name=typo', /No trial is on record.*job-selector-labels \(audit\).*cannot tell which/s],
      ] as const) {
        await visit(`?view=trials&${query}`);
        expect(await contentText(page)).toMatch(expected);
      }
      await visit('?namespace=shop&namespace=shpo');
      expect(await page.locator('.notices').innerText()).toContain('No record names the namespace “shpo”');
    });

    test('shows the filter in force in its form, and Apply keeps it', async () => {
      for (const [query, field, shown, count] of [
        ['namespace=', 'namespace', ['(none)'], 1],
        ['namespace=team-1&namespace=team-7', 'namespace', ['team-1', 'team-7'], 15],
        ['outcome=denied&outcome=would-mutate', 'outcome', ['denied,would-mutate'], 2],
        ['view=trials&outcome=denied', 'outcome', [''], 1],
        ['dry-runs=false', 'dry-runs', [], VISIBLE],
      ] as const) {
        await visit(`?${query}`);
        for (const step of [settled, apply]) {
          await step(page);
          expect([await values(field), (await countAndRows(page))[0]], query).toEqual([shown, count]);
        }
      }
      await visit('?view=trials');
      expect(await page.locator('select option').allInnerTexts()).toEqual(['either', 'would-deny', 'would-mutate']);
      await visit('?view=completeness&namespace=shop');
      expect(await page.locator('#filters label:visible').allInnerTexts()).toEqual(['Since (UTC)', 'Until (UTC)']);
      await visit('?dry-runs=maybe');
      expect(await contentText(page)).toContain('dry-runs: expected true or false');
    });

    test("filters by webhook, and shows other webhooks' paths on a record, but no values", async () => {
      const change = /mesh.example.com changed it\s+add metadata.annotations\["mesh.io\/<img src=x>"\]/;
      await visit('');
      await apply(page, { webhook: 'mesh.example.com' });
      expect(await countAndRows(page)).toEqual([1, 1]);
      expect(await contentText(page)).toMatch(
        /sees only what the API server's log covers.*secrets team-0\/token by carol/s,
      );
      await expectAccessible(page);
      await click(page, 'Open its record');
      await page.getByRole('dialog').waitFor();
      expect(await page.getByRole('dialog').innerText()).toMatch(change);
      expect(await page.content()).not.toContain('hunter2');

      await visit('?webhook=mesh.*&kind=Secret');
      expect([await contentText(page), await countAndRows(page)]).toEqual([expect.stringMatching(change), [0, 0]]);
      await visit('?webhook=mash.example.com');
      expect(await contentText(page)).toMatch(/Nothing is known of that webhook.*Known: mesh.example.com/s);

      await visit('?view=completeness');
      await click(page, 'Job team-1/export-ledger-1');
      await page.getByRole('dialog').getByText("Not known. Import the API server's audit log").waitFor();
      await visit('?view=completeness&since=2026-03-02T00:00:30');
      expect(await contentText(page)).toMatch(/audit log\s+not checked.*outside this period/s);
    });

    test('applies an edited form before it exports', async () => {
      await visit('');
      await page.locator('[name=namespace]').fill('team-7');
      expect(await page.locator('#edited').innerText()).toBe('Not applied yet');
      expect(await exported(page)).toHaveLength(7);
      expect([await countAndRows(page), await page.locator('#edited').innerText()]).toEqual([[7, 7], '']);
    });

    test('shows a whole ranking, and brings the records of a count into view', async () => {
      await visit('');
      await click(page, 'Show all 10', 'button');
      for (const [name, count] of [
        ['team-7 7', 7],
        ['(none) 1', 1],
        [/^would-mutate 1$/, 1],
        [/^mutated 63$/, 63],
      ] as const) {
        await click(page, name);
        expect((await countAndRows(page))[0]).toBe(count);
        const firstRow = await page.locator('tbody tr').first().boundingBox();
        expect(firstRow?.y).toBeLessThan(count > 50 ? 200 : 850);
        expect(await page.evaluate('document.activeElement.id')).toBe('records');
        await click(page, 'Clear', 'button');
        await click(page, 'Show all 10', 'button');
      }
    });
  });
});
