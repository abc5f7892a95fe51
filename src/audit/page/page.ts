import { counted } from '../query/format.ts';
import type { OverviewAnswer, ShownEntry } from '../ui/answers.ts';
import { current, filterQuery, linkTo } from './address.ts';
import { detail, dialogHeader } from './detail.ts';
import { byId, fill, h, readableTime } from './dom.ts';
import { setUpFilters, showFilters, suggestFrom } from './filters.ts';
import { ask, signIn } from './server.ts';
import { contentOf, failureView, viewLinks } from './views.ts';

const content = byId('content');
const dialog = byId<HTMLDialogElement>('record');
/** The address that the content shows, but for the open record. */
let shownAddress: string | undefined;
/** Turning a page needs no new overview. */
let overview: { query: string; answer: OverviewAnswer } | undefined;
let latestLoad = 0;

function describe({ label, covers, counts }: OverviewAnswer): void {
  const period = covers && `${readableTime(covers.first)} to ${readableTime(covers.last)} UTC`;
  fill(byId('source'), h('b', {}, label), period && h('span', {}, period));
  fill(byId('status'), counted(counts.total, 'record'));
  suggestFrom(counts);
}

async function showContent(): Promise<void> {
  const load = ++latestLoad;
  const query = `${filterQuery()}`;
  const focused = document.activeElement;
  showFilters();
  fill(byId('views'), ...viewLinks());
  content.ariaBusy = 'true';
  try {
    const answer = overview?.query === query ? overview.answer : await ask<OverviewAnswer>(`overview?${query}`);
    const children = await contentOf(answer);
    if (load !== latestLoad) return;
    overview = { query, answer };
    describe(answer);
    fill(content, ...children);
  } catch (error) {
    if (load !== latestLoad) return;
    fill(content, failureView(error));
  }
  content.ariaBusy = 'false';
  if (focused && !focused.isConnected) {
    (document.querySelector<HTMLElement>(`[id="${focused.id}"][href]`) ?? content).focus({ preventScroll: true });
  }
}

async function showRecord(): Promise<void> {
  const id = current().get('record');
  if (!id) return dialog.close();
  const body = await ask<ShownEntry>(`records/${encodeURIComponent(id)}`).then(detail, (error: Error) =>
    h('div', {}, dialogHeader('This record cannot be shown'), h('p', {}, error.message)),
  );
  if (id !== current().get('record')) return;
  fill(dialog, body);
  if (!dialog.open) dialog.showModal();
}

async function render(): Promise<void> {
  const address = linkTo({ record: undefined });
  const changed = address !== shownAddress;
  shownAddress = address;
  await Promise.all([changed && showContent(), showRecord()]);
}

/** Going to where the page already is reads the source again. */
function go(address: string): void {
  if (new URL(address, location.href).search === location.search) [shownAddress, overview] = [undefined, undefined];
  else history.pushState(null, '', address);
  void render();
}

async function start(): Promise<void> {
  try {
    await signIn();
    [shownAddress, overview] = [undefined, undefined];
    await render();
  } catch (error) {
    fill(content, failureView(error));
  }
}

setUpFilters(go);
document.addEventListener('click', (event) => {
  const link = (event.target as Element).closest<HTMLAnchorElement>('a[href]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.href);
});
dialog.addEventListener('click', ({ target }) => target === dialog && dialog.close());
dialog.addEventListener('close', () => current().has('record') && go(linkTo({ record: undefined })));
addEventListener('popstate', () => (location.hash ? start() : render()));
void start();
