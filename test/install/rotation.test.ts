import { beforeAll, describe, expect, test } from 'vitest';
import { certificatesIn, distrust, hostsOf } from '../../src/pki/inspect.ts';
import { DAY_MS } from '../../src/pki/issue.ts';
import {
  type Certificates,
  certificatesFromData,
  certificatesToData,
  nextCertificates,
} from '../../src/pki/rotation.ts';
import { nextTokens, redactTokens, tokenMatcher, tokensFromData, tokensToData } from '../../src/pki/tokens.ts';

const host = 'kube-usher.kube-usher.svc';
const start = new Date('2030-01-01T00:00:00Z');
const day = (count: number) => new Date(start.getTime() + count * DAY_MS);

describe('certificates', () => {
  let first: Certificates;
  const step = (current: Certificates, now: Date, settled = true) => nextCertificates(current, { now, host, settled });
  beforeAll(async () => {
    first = await nextCertificates(undefined, { now: start, host, settled: false });
  });

  test('the leaf is left alone for eight months, then renewed under the same CA', async () => {
    expect(await step(first, day(240))).toBe(first);
    const renewed = await step(first, day(245));
    expect(renewed.cert).not.toBe(first.cert);
    expect(renewed.ca).toBe(first.ca);
  });

  test('in its last year the CA is replaced in three steps, each of which waits for the one before', async () => {
    const old = await step(first, day(3280));
    const now = day(3290);
    const published = await step(old, now);
    expect([certificatesIn(published.ca).length, published.cert]).toEqual([2, old.cert]);
    expect(await step(published, now, false)).toBe(published);
    const switched = await step(published, now);
    expect([switched.ca, switched.cert === old.cert]).toEqual([published.ca, false]);
    expect(await step(switched, now, false)).toBe(switched);
    const dropped = await step(switched, now);
    expect([certificatesIn(dropped.ca).length, dropped.cert]).toEqual([1, switched.cert]);
    expect(distrust(dropped.cert, dropped.ca, host, now)).toBeUndefined();
    expect(distrust(old.cert, dropped.ca, host, now)).toBe('no valid CA in the bundle signed the certificate');
  });

  test.each([400, 4000, -30])('on day %i, when nothing is valid, one step gives a trusted pair', async (count) => {
    const { cert, ca } = await step(first, day(count), false);
    expect(distrust(cert, ca, host, day(count))).toBeUndefined();
  });

  test('two servers with different names settle on a leaf for both', async () => {
    const both = await nextCertificates(first, { now: start, host: '::1', settled: false });
    expect(hostsOf(certificatesIn(both.cert)[0])).toHaveLength(2);
    expect(await step(both, start)).toBe(both);
    expect(await nextCertificates(both, { now: start, host: '::1', settled: true })).toBe(both);
  });

  test('the stored layout is read back, and a damaged one is not', () => {
    const data = { 'ca.crt': first.ca, 'ca.key': first.caKey, 'tls.crt': first.cert, 'tls.key': first.key };
    expect(certificatesToData(first)).toEqual(data);
    expect(certificatesFromData({ ...data, later: 'ignored' })).toEqual(first);
    for (const key of Object.keys(data)) expect(certificatesFromData({ ...data, [key]: 'x' })).toBeUndefined();
    expect(certificatesFromData({ ...data, 'tls.key': first.caKey })).toBeUndefined();
  });
});

describe('tokens', () => {
  const quiet = { now: start, replace: false, settled: false, registered: [] };
  const first = nextTokens(undefined, quiet);

  test('the token is replaced daily, and the old one is kept until the new one has settled', () => {
    expect(nextTokens(first, { ...quiet, now: day(0.99), settled: true })).toBe(first);
    const second = nextTokens(first, { ...quiet, now: day(1) });
    expect(second.previous).toEqual([first.current]);
    expect(nextTokens(second, { ...quiet, now: day(1.1) })).toBe(second);
    expect(nextTokens(second, { ...quiet, now: day(1.1), settled: true })).toEqual({ ...second, previous: [] });
  });

  test('a crash loop neither grows the list without end nor drops the registered token', () => {
    let tokens = first;
    for (let count = 0; count < 50; count++) {
      tokens = nextTokens(tokens, { ...quiet, replace: true, registered: [first.current] });
    }
    expect(tokens.previous).toHaveLength(17);
    expect(tokens.previous).toContain(first.current);
  });

  test('the stored layout is read back, and a weak token is not', () => {
    const data = {
      token: 'a'.repeat(32),
      previous: `${'b'.repeat(32)}\n${'c'.repeat(32)}`,
      issued: start.toISOString(),
    };
    const tokens = tokensFromData(data);
    expect(tokens && tokensToData(tokens)).toEqual({ ...data, upcoming: '' });
    expect(tokensFromData({ ...data, token: 'abc' })).toBeUndefined();
  });

  test('the next eight tokens are answered ahead of their use, unless an administrator asks for a new one', () => {
    const matches = tokenMatcher(first);
    let tokens = first;
    const answered = Array.from({ length: 9 }, () => {
      tokens = nextTokens(tokens, { ...quiet, replace: true });
      return matches(tokens.current);
    });
    expect(answered).toEqual([...Array(8).fill(true), false]);
    const asked = nextTokens(first, { ...quiet, discardUpcoming: true });
    expect([asked.current, ...asked.upcoming].filter(matches)).toEqual([]);
  });

  test('a token is redacted', () => {
    expect(redactTokens(`Post "/mutate/${first.current}?timeout=3s"`)).toBe('Post "/mutate/<token>?timeout=3s"');
  });
});
