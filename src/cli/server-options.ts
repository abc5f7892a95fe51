// Options that `usher serve` and `usher audit serve` share.

import { InvalidArgumentError, Option } from 'commander';
import type { Address } from '../server/listener.ts';

const MAX_SECONDS = 3600;

function parseAddress(value: string): Address {
  const [, bracketed, plain, port] = /^(?:\[(.+)\]|([^:]*)):(\d{1,5})$/.exec(value) ?? [];
  if (port === undefined || Number(port) > 65535)
    throw new InvalidArgumentError('Expected HOST:PORT, such as 127.0.0.1:8443.');
  return { host: bracketed ?? (plain || '::'), port: Number(port) };
}

export function addressOption(flags: string, description: string, fallback: string): Option {
  return new Option(flags, description).argParser(parseAddress).default(parseAddress(fallback), fallback);
}

export function parseUrl(value: string): string {
  const url = URL.canParse(value) ? new URL(value) : undefined;
  if (url?.protocol !== 'https:' || url.search || url.hash || url.username) {
    throw new InvalidArgumentError('Expected https://HOST:PORT, with no user, query or fragment.');
  }
  return url.href.replace(/\/+$/, '');
}

export function secondsOption(name: string, description: string, fallback: number, least: number): Option {
  return new Option(`${name} <seconds>`, description).default(fallback).argParser((value) => {
    if (!/^\d+(\.\d+)?$/.test(value) || Number(value) < least || Number(value) > MAX_SECONDS)
      throw new InvalidArgumentError(`Expected a number of seconds from ${least} to ${MAX_SECONDS}.`);
    return Number(value);
  });
}
