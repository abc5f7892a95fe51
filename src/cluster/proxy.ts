// Chooses the proxy for an API server by Go's rules, which kubectl follows. npm's libraries know no CIDR in NO_PROXY.

import { BlockList, isIP } from 'node:net';

export type Environment = Readonly<Record<string, string | undefined>>;

const NEVER_PROXIED = ['127.0.0.0/8', '::1'];
const SCHEMES = ['http:', 'https:', 'socks5:', 'socks5h:'];

function inRange(ip: string, range: string): boolean {
  const [address = '', bits] = range.split('/');
  const family = isIP(address);
  const prefix = Number(bits ?? (family === 4 ? 32 : 128));
  if (family !== isIP(ip) || !(prefix >= 0 && prefix <= (family === 4 ? 32 : 128))) return false;
  const type = family === 4 ? 'ipv4' : 'ipv6';
  const list = new BlockList();
  list.addSubnet(address, prefix, type);
  return list.check(ip, type);
}

/** `example.com` covers that name and those below it, and `.example.com` only those below. Either may name a port. */
function isExcluded(host: string, port: string, entry: string): boolean {
  if (entry === '*') return true;
  const [, bracketed, plain, onlyPort = port] = /^(?:\[(.+)\]|([^:]+)):(\d+)$/.exec(entry) ?? [];
  const name = (bracketed ?? plain ?? entry).replace(/^\*\./, '.');
  if (!name || onlyPort !== port) return false;
  if (isIP(host)) return inRange(host, name);
  return name.startsWith('.') ? host.endsWith(name) : `.${host}`.endsWith(`.${name}`);
}

function fromEnvironment(server: URL, env: Environment): string | undefined {
  const variable = (name: string): string | undefined => env[name] || env[name.toLowerCase()];
  const isTls = server.protocol === 'https:';
  const host = server.hostname.replace(/^\[|\]$/g, '');
  const port = server.port || (isTls ? '443' : '80');
  const entries = [...NEVER_PROXIED, ...(variable('NO_PROXY') ?? '').toLowerCase().split(',')];
  if (host === 'localhost' || entries.some((entry) => isExcluded(host, port, entry.trim()))) return undefined;
  return variable(isTls ? 'HTTPS_PROXY' : 'HTTP_PROXY');
}

/** The kubeconfig's `proxy-url` if it has one, else the environment's. Returns undefined for a direct connection. */
export function proxyFor(server: URL, proxyUrl: string | undefined, env: Environment): URL | undefined {
  const address = proxyUrl || fromEnvironment(server, env);
  if (!address) return undefined;
  const url = URL.parse(address.includes('://') ? address : `http://${address}`);
  // The address is not quoted, since it may hold a password.
  if (!url || !SCHEMES.includes(url.protocol))
    throw new Error(`the proxy for ${server.origin} must be an http://, https:// or socks5:// URL`);
  return url;
}
