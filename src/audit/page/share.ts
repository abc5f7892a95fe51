// A colleague's `usher audit ui` has its own port and its own sign-in, so a view is shared as a command.

import type { Filter } from '../query/filter.ts';
import { current, urlTime } from './address.ts';
import { button, fill, h } from './dom.ts';

/** `7d` becomes the time that it meant here, so that the colleague sees the same period. */
function command(filter: Filter | undefined): string {
  const query = current();
  for (const name of ['since', 'until'] as const) {
    const time = filter?.[name];
    if (time !== undefined) query.set(name, urlTime(time));
  }
  // Encoding leaves no character that a shell treats specially between double quotes.
  return query.size ? `usher audit ui --view "?${query}"` : 'usher audit ui';
}

export function share(title: string, filter: Filter | undefined): HTMLElement {
  const code = h('code', {});
  const status = h('span', { role: 'status' });
  const copy = button({}, 'Copy', () =>
    navigator.clipboard.writeText(code.textContent ?? '').then(
      () => fill(status, 'Copied.'),
      () => fill(status, 'The browser refused. Select the command and copy it.'),
    ),
  );
  const how = 'A colleague runs this, adding --store or --file if you did. It holds no key and no records.';
  const body = h('div', {}, h('p', {}, how), code, h('p', { class: 'actions' }, copy, status));
  const summary = h('summary', {}, title);
  summary.addEventListener('click', () => fill(code, command(filter)));
  return h('details', { class: 'share' }, summary, body);
}
