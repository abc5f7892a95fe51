// Text becomes text nodes, and nothing is ever parsed as markup.

import { NONE, SERVICE_ACCOUNT, SERVICE_ACCOUNT_TAG, visible } from '../ui/shown-values.ts';

export type Child = Node | string | false | undefined;
type HtmlAttributes = Readonly<Record<string, string | number | false | undefined>>;

export function fill(element: Element, ...children: Child[]): void {
  element.replaceChildren(...children.flatMap((child) => (typeof child === 'string' ? visible(child) : child || [])));
}

export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: HtmlAttributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, `${value}`);
  }
  fill(element, ...children);
  return element;
}

export function byId<T extends HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

export function card(title: string, aside: Child, ...children: Child[]): HTMLElement {
  return h('section', { class: 'card' }, h('header', {}, h('h2', {}, title), aside), ...children);
}

export function badge(outcome: string): HTMLElement {
  return h('span', { class: `badge ${outcome}` }, outcome);
}

export function button(attributes: HtmlAttributes, text: string, onClick: () => unknown): HTMLButtonElement {
  const element = h('button', { type: 'button', ...attributes }, text);
  element.addEventListener('click', onClick);
  return element;
}

export function userName(name: string): HTMLElement {
  if (!name.startsWith(SERVICE_ACCOUNT)) return h('span', {}, name || NONE);
  const tag = h('small', { class: 'tag' }, SERVICE_ACCOUNT_TAG);
  return h('span', { title: name }, tag, ` ${name.slice(SERVICE_ACCOUNT.length)}`);
}

/** A message that takes the place of content: a title, and a paragraph for each child. */
export function state(title: string, ...children: Child[]): HTMLElement {
  const paragraphs = children.map((child) => child && h('div', {}, child));
  return h('div', { class: 'card state' }, h('h2', {}, title), ...paragraphs);
}

export function readablePeriod({ first, last }: { first: string | number; last: string | number }): string {
  return `${readableTime(first)} to ${readableTime(last)} UTC`;
}

export function readableTime(time: string | number): string {
  return new Date(time).toISOString().slice(0, 19).replace('T', ' ');
}

/** A JSON pointer as one writes a field in Kubernetes: `spec.containers[0].env`, `metadata.labels["a.io/b"]`. */
export function readablePath(pointer: string): string {
  const steps = pointer.split('/').slice(1);
  const parts = steps.map((step) => {
    if (/^[A-Za-z]\w*$/.test(step)) return `.${step}`;
    // In a patch, `-` is the end of a list.
    if (/^(\d+|-)$/.test(step)) return step === '-' ? '[end]' : `[${step}]`;
    return `[${JSON.stringify(step.replaceAll('~1', '/').replaceAll('~0', '~'))}]`;
  });
  return parts.join('').replace(/^\./, '') || pointer || '(the whole object)';
}

/** Writes the times in a sentence that the page shares with the terminal as the rest of the page does. */
export function withReadableTimes(sentence: string): Child[] {
  return sentence
    .split(/(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)/)
    .map((part, index) =>
      index % 2 ? h('time', { datetime: part }, `${part.slice(0, -1).replace('T', ' ')} UTC`) : part,
    );
}
