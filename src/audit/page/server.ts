const KEY = 'kube-usher-key';

export class RequestFailure extends Error {
  constructor(
    /** 0 when there was no answer. */
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

async function send(path: string, secret: string | null, method = 'GET'): Promise<Response> {
  const response = await fetch(`/api/${path}`, { method, headers: { authorization: `Bearer ${secret}` } }).catch(() => {
    throw new RequestFailure(0, 'The command that served this page has ended, or cannot be reached.');
  });
  if (!response.ok) throw new RequestFailure(response.status, (await response.json()).error);
  return response;
}

export function request(path: string): Promise<Response> {
  return send(path, localStorage.getItem(KEY));
}

export async function ask<T>(path: string): Promise<T> {
  return (await request(path)).json();
}

/** Trades the token of the printed link for a key, and takes it out of the address. */
export async function signIn(): Promise<void> {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (!token) return;
  history.replaceState(null, '', location.pathname + location.search);
  try {
    localStorage.setItem(KEY, (await (await send('key', token, 'POST')).json()).key);
  } catch (error) {
    // The browser that used the link may open it again.
    if (!localStorage.getItem(KEY)) throw error;
  }
}
