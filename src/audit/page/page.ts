// Keeps the page in step with its URL.

import { counted } from '../query/format.ts';
import type { OverviewAnswer } from '../ui/overview.ts';
import type { ShownEntry } from '../ui/record-page.ts';
import { current, currentView, filterQuery, linkTo } from './address.ts';
import { detail, dialogHeader } from './detail.ts';
import { byId, fill, h } from './dom.ts';
import { appliedAddress, isEdited, setUpFilters, showFilters, suggestFrom } from './filters.ts';
import { showMoment, watchForNews } from './moment.ts';
import { ask, KEY_ITEM, request, statusOf } from './server.ts';
import { share } from './share.ts';
import { signIn, signInView } from './sign-in.ts';
import { verificationCard } from './verification.ts';
import { contentOf, failureView, pinnedQuery, viewLinks } from './views.ts';

const content = byId('content');
const dialog = byId<HTMLDialogElement>('record');
/** The address that the content shows, without the open record. */
let shownAddress: string | undefined;
/** What the content was drawn from. Turning a page keeps it, and so stays at the same moment. */
let shown: { firstPage: string; overview: OverviewAnswer } | undefined;
let loading = new AbortController();

function describe(overview?: OverviewAnswer): void {
  showMoment(overview);
  fill(byId('status'), overview && counted(overview.counts.total, 'record'));
  fill(byId('share'), overview && share('Share this view', overview.filter));
  if (overview) suggestFrom(overview.catalog);
}

function showFailure(error: unknown): void {
  const signedOut = statusOf(error) === 401;
  document.body.classList.toggle('signed-out', signedOut);
  shown = undefined;
  describe();
  fill(content, signedOut ? signInView((error as Error).message, reload) : failureView(error));
  // A record that was tampered with may be what cannot be read, and the check would name it.
  if (statusOf(error) === 500 && currentView() === 'completeness')
    content.prepend(verificationCard(filterQuery(), loading.signal));
  content.ariaBusy = 'false';
}

async function showContent(): Promise<void> {
  loading.abort();
  loading = new AbortController();
  const { signal } = loading;
  const firstPage = linkTo({});
  const focused = document.activeElement;
  showFilters();
  fill(byId('views'), ...viewLinks());
  content.ariaBusy = 'true';
  try {
    const kept = shown?.firstPage === firstPage ? shown.overview : undefined;
    const overview = kept ?? (await ask<OverviewAnswer>(`overview?${filterQuery()}`, { signal }));
    signal.throwIfAborted();
    if (overview.recordId) {
      history.replaceState(null, '', linkTo({ name: undefined, record: overview.recordId }));
      return await render();
    }
    const children = await contentOf(overview, { signal, onExport: exportCsv });
    signal.throwIfAborted();
    shown = { firstPage, overview };
    document.body.classList.remove('signed-out');
    describe(overview);
    fill(content, ...children);
    content.ariaBusy = 'false';
  } catch (error) {
    if (signal.aborted) return;
    showFailure(error);
  }
  if (focused && !focused.isConnected) {
    const same = document.getElementById(focused.id);
    (same && !same.ariaDisabled ? same : content).focus({ preventScroll: true });
  }
}

async function showRecord(): Promise<void> {
  const id = current().get('record');
  if (!id) return dialog.close();
  const body = await ask<ShownEntry>(`records/${encodeURIComponent(id)}`).then(
    (entry) => h('div', {}, ...detail(entry), share('Share this record', shown?.overview.filter)),
    // The sign-in instructions must stay in sight.
    (error: Error) =>
      statusOf(error) !== 401 && h('div', {}, dialogHeader('This record cannot be shown'), h('p', {}, error.message)),
  );
  if (!body || id !== current().get('record')) return;
  fill(dialog, body);
  if (!dialog.open) dialog.showModal();
}

async function render(): Promise<void> {
  const address = linkTo({ record: undefined });
  const changed = address !== shownAddress;
  shownAddress = address;
  if (!current().get('record')) dialog.close();
  if (changed) await showContent();
  await showRecord();
}

/** Reads the source again. */
function reload(): Promise<void> {
  [shownAddress, shown] = [undefined, undefined];
  return render();
}

/** `fresh` reads the source again even where the address only turns a page. */
function go(address: string, fresh = false): Promise<void> {
  const same = new URL(address, location.href).search === location.search;
  if (!same) history.pushState(null, '', address);
  return same || fresh ? reload() : render();
}

/** Applies the form first, so that the file holds what both the form and the table say. */
async function exportCsv(): Promise<void> {
  if (isEdited()) await go(appliedAddress(), true);
  if (!shown?.overview.counts.total || content.ariaBusy === 'true') return;
  const status = byId('export-status');
  fill(status, 'Exporting…');
  try {
    const href = URL.createObjectURL(await request(`records.csv?${pinnedQuery(shown.overview)}`));
    h('a', { href, download: 'usher-audit.csv' }).click();
    URL.revokeObjectURL(href);
    fill(status);
  } catch (error) {
    fill(status, `The export failed. ${(error as Error).message}`);
  }
}

async function follow(link: HTMLAnchorElement): Promise<void> {
  await go(link.href, link.closest('#news') !== null);
  const records = document.getElementById('records');
  if (!records || !link.hasAttribute('data-to-records') || link.href !== location.href) return;
  records.focus({ preventScroll: true });
  records.scrollIntoView();
}

function start(): Promise<void> {
  return signIn().then(reload, showFailure);
}

setUpFilters((address) => go(address, true));
document.addEventListener('click', (event) => {
  const link = (event.target as Element).closest<HTMLAnchorElement>('a[href]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  void follow(link);
});
dialog.addEventListener('click', ({ target }) => target === dialog && dialog.close());
dialog.addEventListener('close', () => !dialog.open && current().has('record') && go(linkTo({ record: undefined })));
addEventListener('popstate', () => (location.hash ? start() : render()));
// Another tab has signed in.
addEventListener('storage', ({ key }) => key === KEY_ITEM && !shown && reload());
watchForNews();
void start();
