// Signing in with the printed link, without losing the view that was asked for.

import { fill, h, state } from './dom.ts';
import { ask, KEY_ITEM } from './server.ts';

/** Storage is shared between tabs, and a terminal opens its link in a new one. */
const WANTED_ITEM = 'kube-usher-wanted-view';

function tokenIn(link: string): string | undefined {
  return /#token=(\w+)/.exec(link)?.[1];
}

async function redeem(token: string): Promise<void> {
  localStorage.setItem(KEY_ITEM, (await ask<{ key: string }>('key', { method: 'POST', secret: token })).key);
  localStorage.removeItem(WANTED_ITEM);
}

/** Exchanges the token in the address, if there is one, for a key. */
export async function signIn(): Promise<void> {
  const token = tokenIn(location.hash);
  if (!token) return;
  history.replaceState(null, '', `/${location.search || (localStorage.getItem(WANTED_ITEM) ?? '')}`);
  try {
    await redeem(token);
  } catch (error) {
    // The browser that used the link may open it again.
    if (!localStorage.getItem(KEY_ITEM)) throw error;
  }
}

export function signInView(cause: string, onSignedIn: () => void): HTMLElement {
  if (location.search) localStorage.setItem(WANTED_ITEM, location.search);
  const message = h('span', {}, cause);
  const input = h('input', { name: 'link', required: '', autocomplete: 'off' });
  const form = h(
    'form',
    { class: 'actions', 'aria-label': 'Sign in' },
    h('label', {}, 'Or paste it here ', input),
    h('button', { class: 'primary' }, 'Sign in'),
  );
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    const token = tokenIn(input.value);
    if (token) redeem(token).then(onSignedIn, (error: Error) => fill(message, error.message));
    else fill(message, 'That is not a sign-in link: it has no #token.');
  });
  const how = 'Open the latest link that usher audit ui printed in your terminal.';
  return state(
    'This page is private',
    message,
    location.search ? `${how} You will come back to this view.` : how,
    form,
  );
}
