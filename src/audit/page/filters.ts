import { OUTCOMES } from '../../admission/decision.ts';
import type { Counts } from '../query/tally.ts';
import { current, FILTER_FIELDS, linkTo, unfiltered } from './address.ts';
import { byId, fill, h } from './dom.ts';

const MAX_SUGGESTIONS = 200;
const form = byId<HTMLFormElement>('filters');
const suggested = new Map<string, Set<string>>();

function control(name: string): HTMLInputElement {
  return form.elements.namedItem(name) as HTMLInputElement;
}

/** Keeps earlier suggestions, or a filter would offer only its own value. */
export function suggest(name: string, values: readonly string[]): void {
  const all = [...new Set([...(suggested.get(name) ?? []), ...values])].filter(Boolean).slice(0, MAX_SUGGESTIONS);
  suggested.set(name, new Set(all));
  fill(byId(`${name}-values`), ...all.map((value) => h('option', { value })));
}

export function suggestFrom({ namespaces, users, rules }: Counts): void {
  suggest(
    'namespace',
    namespaces.map(({ name }) => name),
  );
  suggest(
    'user',
    users.map(({ name }) => name),
  );
  suggest(
    'rule',
    rules.map(({ rule }) => rule),
  );
}

export function showFilters(): void {
  const query = current();
  for (const name of FILTER_FIELDS) {
    if (name === 'dry-runs') control(name).checked = query.has(name);
    else control(name).value = query.get(name) ?? '';
  }
}

export function setUpFilters(go: (address: string) => void): void {
  control('outcome').append(...OUTCOMES.map((outcome) => h('option', {}, outcome)));
  suggest('since', ['1h', '24h', '7d', '30d']);

  form.addEventListener('submit', (event) => {
    event.preventDefault();
    const data = new FormData(form);
    go(linkTo(Object.fromEntries(FILTER_FIELDS.map((name) => [name, `${data.get(name) ?? ''}`.trim() || undefined]))));
  });
  form.addEventListener('reset', () => go(unfiltered()));
  for (const name of ['outcome', 'dry-runs']) control(name).addEventListener('change', () => form.requestSubmit());
  document.addEventListener('keydown', (event) => {
    if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    control('name').focus();
  });
}
