// Text becomes text nodes, and nothing is ever parsed as markup.

export type Child = Node | string | false | undefined;
type HtmlAttributes = Readonly<Record<string, string | number | false | undefined>>;

/** Characters that would hide or reorder what a user wrote. */
const INVISIBLE = /[\p{Cc}\p{Bidi_Control}]/gu;

export function fill(element: Element, ...children: Child[]): void {
  const visible = (text: string): string =>
    text.replace(
      INVISIBLE,
      (character) => `<U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}>`,
    );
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

/** Most users are service accounts, whose names all start alike. */
export function userName(name: string): HTMLElement {
  const account = /^system:serviceaccount:(.+)$/.exec(name)?.[1];
  return h('span', { title: name }, account && h('small', { class: 'tag' }, 'SA'), account ?? (name || '(none)'));
}

/** What stands in for content that is not there. */
export function state(title: string, ...children: Child[]): HTMLElement {
  return h('div', { class: 'state' }, h('h2', {}, title), ...children.map((child) => child && h('p', {}, child)));
}

export function readableTime(time: string | number): string {
  return new Date(time).toISOString().slice(0, 19).replace('T', ' ');
}
