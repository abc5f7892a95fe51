// Requests to `usher audit ui`, and the message that shows while one of them goes unanswered.

import { byId, fill } from './dom.ts';

export const KEY_ITEM = 'kube-usher-key';
const PATIENCE_MS = 5000;
const overdue = new Set<object>();

export class RequestFailure extends Error {
  constructor(
    /** 0 when there was no answer. */
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

interface RequestOptions extends Pick<RequestInit, 'method' | 'signal'> {
  secret?: string;
  /** For work that is known to be long, and that says so itself. */
  patient?: boolean;
}

function showOverdue(): void {
  const causes = 'It may be busy with a large trail, waiting for its source, or suspended: look at its terminal.';
  fill(byId('overdue'), overdue.size > 0 && `No answer yet from usher audit ui. ${causes} The page keeps waiting.`);
}

/** Resolves once the whole body has arrived. */
export async function request(path: string, options: RequestOptions = {}): Promise<Blob> {
  const { secret = localStorage.getItem(KEY_ITEM), patient, ...init } = options;
  const timer = setTimeout(() => {
    if (!patient) overdue.add(options);
    showOverdue();
  }, PATIENCE_MS);
  try {
    const response = await fetch(`/api/${path}`, { ...init, headers: { authorization: `Bearer ${secret}` } });
    if (response.ok) return await response.blob();
    throw new RequestFailure(response.status, (await response.json()).error);
  } catch (error) {
    if (error instanceof RequestFailure) throw error;
    throw new RequestFailure(0, 'The command that served this page has ended, or cannot be reached.');
  } finally {
    clearTimeout(timer);
    if (overdue.delete(options)) showOverdue();
  }
}

export async function ask<T>(path: string, options?: RequestOptions): Promise<T> {
  return JSON.parse(await (await request(path, { ...options })).text());
}

export function statusOf(error: unknown): number {
  return error instanceof RequestFailure ? error.status : 500;
}
