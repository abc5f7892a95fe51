// The secret last segment of the admission paths, by which we know that a caller has read our registration.

import { randomBytes, timingSafeEqual } from 'node:crypto';

const LENGTH = 32;
const LIFETIME_MS = 24 * 60 * 60 * 1000;
/** Each start of a replica adds one, so a crash loop would otherwise grow the list without end. */
const MAX_PREVIOUS = 16;

export interface Tokens {
  /** The one to register. */
  current: string;
  /** Still answered, newest first. */
  previous: string[];
  issued: Date;
}

export interface TokenRotationOptions {
  now: Date;
  replace: boolean;
  /** The current token has been registered long enough for every API server to know. */
  settled: boolean;
  /** What the webhook configurations hold now. */
  registered: readonly string[];
}

export function isToken(text: string | undefined): text is string {
  return text?.length === LENGTH && /^[0-9a-f]+$/.test(text);
}

/** The API server quotes the whole path in its errors. */
export function redactTokens(text: string): string {
  return text.replace(new RegExp(`[0-9a-f]{${LENGTH},}`, 'g'), '<token>');
}

export function tokensToData({ current, previous, issued }: Tokens): Record<string, string> {
  return { token: current, previous: previous.join('\n'), issued: issued.toISOString() };
}

/** Returns undefined if the Secret is empty or damaged. */
export function tokensFromData({ token, previous = '', issued = '' }: Record<string, string>): Tokens | undefined {
  if (!isToken(token)) return undefined;
  return { current: token, previous: previous.split('\n').filter(isToken), issued: new Date(Date.parse(issued) || 0) };
}

/** Returns `tokens` itself if no change is due. */
export function nextTokens(tokens: Tokens | undefined, options: TokenRotationOptions): Tokens {
  const { now, replace, settled, registered } = options;
  if (tokens && !replace && now.getTime() - tokens.issued.getTime() < LIFETIME_MS) {
    return settled && tokens.previous.length ? { ...tokens, previous: [] } : tokens;
  }
  const earlier = tokens ? [tokens.current, ...tokens.previous] : [];
  const previous = earlier.filter((token, index) => index < MAX_PREVIOUS || registered.includes(token));
  return { current: randomBytes(LENGTH / 2).toString('hex'), previous, issued: now };
}

/** Compares in constant time. */
export function tokenMatcher({ current, previous }: Tokens): (given: string) => boolean {
  const known = [current, ...previous].map((token) => Buffer.from(token));
  return (given) => {
    const bytes = Buffer.from(given);
    return bytes.length === LENGTH && known.some((token) => timingSafeEqual(token, bytes));
  };
}
