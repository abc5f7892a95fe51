// The form. It is drawn from the filter in force, and says so when it has been edited but not yet applied.

import { OUTCOMES } from '../../admission/decision.ts';
import type { Catalog } from '../query/catalog.ts';
import { TEXT_FIELDS } from '../query/filter.ts';
import { NONE, visible } from '../ui/shown-values.ts';
import {
  currentView,
  FILTER_FIELDS,
  filterInForce,
  linkTo,
  linkToOnly,
  PERIOD_FIELDS,
  TRIAL_OUTCOMES,
} from './address.ts';
import { byId, fill, h } from './dom.ts';

const MAX_SUGGESTIONS = 1000;
const INPUT_FIELDS = [...PERIOD_FIELDS, ...TEXT_FIELDS];
const form = byId<HTMLFormElement>('filters');
let catalog: Catalog | undefined;

function controls(name: string): [HTMLInputElement, ...HTMLInputElement[]] {
  return [...form.querySelectorAll(`[name="${name}"]`)] as [HTMLInputElement];
}

export function suggestFrom(known: Catalog): void {
  catalog = known;
  for (const [name, values] of Object.entries(known)) {
    const options = values.slice(0, MAX_SUGGESTIONS).map((value) => h('option', { value: visible(value) || NONE }));
    fill(byId(`${name}-values`), ...options);
  }
}

/** Each value has a box of its own, since no separator is safe: a user's name may hold any character. */
function showValues(name: string, values: readonly string[]): void {
  const [first, ...extra] = controls(name);
  for (const input of extra) input.closest('label')?.remove();
  const [value = '', ...more] = values.map(visible);
  first.defaultValue = value;
  first.value = value;
  const labels = more.map((each) => h('label', {}, `or ${name} `, h('input', { name, value: each })));
  first.closest('label')?.after(...labels);
}

function showOutcomes(chosen: readonly string[]): void {
  const trials = currentView() === 'trials';
  const values = [...new Set(['', ...(trials ? TRIAL_OUTCOMES : OUTCOMES), chosen.join()])];
  const options = values.map((value) =>
    h(
      'option',
      { value, selected: value === chosen.join() && '' },
      value.replaceAll(',', ' or ') || (trials ? 'either' : 'any'),
    ),
  );
  fill(controls('outcome')[0], ...options);
}

export function showFilters(): void {
  const filter = filterInForce();
  for (const name of INPUT_FIELDS) showValues(name, filter.getAll(name));
  showOutcomes(filter.getAll('outcome'));
  controls('dry-runs')[0].checked = filter.get('dry-runs') === 'true';
  form.classList.toggle('period-only', currentView() === 'completeness');
  showWhetherEdited();
}

export function isEdited(): boolean {
  return INPUT_FIELDS.flatMap(controls).some(({ value, defaultValue }) => value !== defaultValue);
}

function showWhetherEdited(): void {
  fill(byId('edited'), isEdited() && 'Not applied yet');
}

/** Splits `Job shop/migrate`, as the page and kubectl write an object, into its fields. */
function splitObject(text: string): Record<string, string[]> {
  const [, word = '', afterWord = ''] = /^(\w+)[\s/]\s*(.+)$/.exec(text) ?? [];
  const kind = catalog?.kind.find((each) => each.toLowerCase() === word.toLowerCase());
  const rest = kind ? afterWord : text;
  const [, namespace = '', name = ''] = /^([^/]+)\/(.+)$/.exec(rest) ?? [];
  const placed = namespace && catalog?.namespace.includes(namespace);
  return { ...(kind && { kind: [kind] }), ...(placed ? { namespace: [namespace], name: [name] } : { name: [rest] }) };
}

/** The address of the view with the form's values applied. */
export function appliedAddress(): string {
  const valuesOf = (name: string): string[] =>
    controls(name).flatMap(({ type, checked, value, defaultValue }) => {
      if (type === 'checkbox') return checked ? value : [];
      return (value === defaultValue ? value : value.trim()) || [];
    });
  const fields = currentView() === 'completeness' ? PERIOD_FIELDS : FILTER_FIELDS;
  const [name, ...otherNames] = controls('name');
  const typed = name.value !== name.defaultValue && !otherNames.length && name.value.trim();
  return linkTo({
    ...Object.fromEntries(fields.map((field) => [field, valuesOf(field)])),
    ...(typed && splitObject(typed)),
  });
}

export function setUpFilters(go: (address: string) => void): void {
  form.addEventListener('input', showWhetherEdited);
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    go(appliedAddress());
  });
  form.addEventListener('reset', (event) => {
    event.preventDefault();
    go(linkToOnly());
  });
  for (const name of ['outcome', 'dry-runs']) controls(name)[0].addEventListener('change', () => form.requestSubmit());
  document.addEventListener('keydown', (event) => {
    if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    controls('name')[0].focus();
  });
}
