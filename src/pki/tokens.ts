// The secret last segment of the admission paths, by which we know that a caller has read our registration.

import { randomBytes, timingSafeEqual } from 'node:crypto';

const LENGTH = 32;
const LIFETIME_MS = 24 * 60 * 60 * 1000;
/** Each start of a replica adds one, so a crash loop would otherwise grow the list without end. */
const MAX_PREVIOUS = 16;
/** A replica that is cut off from the API server can answer through this many replacements. */
const UPCOMING = 8;

export interface Tokens {
  /** The one to register. */
  current: string;
  /** Still answered, newest first. */
  previous: string[];
  /** The next ones to register, in order. They are answered already. */
  upcoming: string[];
  issued: Date;
}

export interface TokenRotationOptions {
  now: Date;
  /** A replica has started. */
  replace: boolean;
  /** An administrator asked for a new token, so the Secret may have leaked, and the upcoming ones with it. */
  discardUpcoming?: boolean;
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

export function tokensToData({ current, previous, upcoming, issued }: Tokens): Record<string, string> {
  return { token: current, previous: previous.join('\n'), upcoming: upcoming.join('\n'), issued: issued.toISOString() };
}

/** Returns undefined if the Secret is empty or damaged. */
export function tokensFromData(data: Record<string, string>): Tokens | undefined {
  const { token, previous = '', upcoming = '', issued = '' } = data;
  if (!isToken(token)) return undefined;
  const list = (text: string): string[] => text.split('\n').filter(isToken);
  return {
    current: token,
    previous: list(previous),
    upcoming: list(upcoming),
    issued: new Date(Date.parse(issued) || 0),
  };
}

/** Returns `tokens` itself if no change is due. */
export function nextTokens(tokens: Tokens | undefined, options: TokenRotationOptions): Tokens {
  const { now, replace, discardUpcoming, settled, registered } = options;
  // A token issued in the future came from a replica of 0.1.0 with a wrong clock.
  if (tokens && !replace && !discardUpcoming && Math.abs(now.getTime() - tokens.issued.getTime()) < LIFETIME_MS) {
    return settled && tokens.previous.length ? { ...tokens, previous: [] } : tokens;
  }
  const earlier = tokens ? [tokens.current, ...tokens.previous] : [];
  const previous = earlier.filter((token, index) => index < MAX_PREVIOUS || registered.includes(token));
  const planned = discardUpcoming ? [] : (tokens?.upcoming ?? []);
  const at = (index: number): string => planned[index] ?? randomBytes(LENGTH / 2).toString('hex');
  return {
    current: at(0),
    previous,
    upcoming: Array.from({ length: UPCOMING }, (_, index) => at(index + 1)),
    issued: now,
  };
}

/** Compares in constant time. */
export function tokenMatcher({ current, previous, upcoming }: Tokens): (given: string) => boolean {
  const known = [current, ...previous, ...upcoming].map((token) => Buffer.from(token));
  return (given) => {
    const bytes = Buffer.from(given);
    return bytes.length === LENGTH && known.some((token) => timingSafeEqual(token, bytes));
  };
}
