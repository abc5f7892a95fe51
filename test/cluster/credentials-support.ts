// A company's certificates and proxies, all on loopback.

import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import { join } from 'node:path';

/** Never resolved: only a test's proxy is asked for it. */
export const REMOTE_HOST = 'api.usher.invalid';

/** Writes NAME.crt and NAME.key for a root, an intermediate, and a server and a client that the latter signs. */
export function writeCompanyPki(dir: string) {
  function issue(name: string, issuer: string | undefined, ...extensions: string[]) {
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${name}.key`];
    const signer = issuer ? ['-CA', `${issuer}.crt`, '-CAkey', `${issuer}.key`] : [];
    const fields = ['-subj', `/CN=${name}`, ...extensions.flatMap((each) => ['-addext', each])];
    execFileSync('openssl', ['req', '-x509', ...key, ...signer, ...fields, '-out', `${name}.crt`], {
      cwd: dir,
      stdio: 'pipe',
    });
  }
  const leaf = 'basicConstraints=CA:FALSE';
  issue('root', undefined);
  issue('intermediate', 'root');
  issue('server', 'intermediate', leaf, `subjectAltName=DNS:localhost,DNS:${REMOTE_HOST}`);
  issue('client', 'intermediate', leaf, 'extendedKeyUsage=clientAuth');
}

/** HTTP, HTTPS and SOCKS5 proxies that note what they are asked for, and always tunnel to one loopback port. */
export async function startProxies(dir: string, port: number) {
  const asked: string[] = [];
  const sockets = new Set<Socket>();
  function tunnel(client: Socket, accepted: string | Buffer) {
    const backend = connect(port, '127.0.0.1').on('error', () => client.destroy());
    sockets.add(client.on('error', () => backend.destroy())).add(backend);
    client.write(accepted);
    client.pipe(backend).pipe(client);
  }
  function onConnect({ url, headers }: http.IncomingMessage, client: Socket) {
    const login = atob(headers['proxy-authorization']?.replace('Basic ', '') ?? '');
    asked.push(login ? `${login}@${url}` : `${url}`);
    tunnel(client, 'HTTP/1.1 200 OK\r\n\r\n');
  }
  async function onSocks(client: Socket) {
    await once(client, 'data');
    client.write(Buffer.from([5, 0]));
    const [request] = await once(client, 'data');
    asked.push(`${request.subarray(5, -2)}:${request.readUInt16BE(request.length - 2)}`);
    tunnel(client, Buffer.from([5, 0, 0, 1, 127, 0, 0, 1, 0, 0]));
  }
  const [cert, key] = ['server.crt', 'server.key'].map((name) => readFileSync(join(dir, name)));
  const servers: Server[] = [
    http.createServer().on('connect', onConnect),
    https.createServer({ cert, key }).on('connect', onConnect),
    createServer(onSocks),
  ];
  await Promise.all(servers.map((server) => once(server.listen(0, '127.0.0.1'), 'listening')));
  const [plain, secure, socks] = servers.map((server) => (server.address() as AddressInfo).port);
  return {
    asked,
    http: `127.0.0.1:${plain}`,
    https: `localhost:${secure}`,
    socks: `127.0.0.1:${socks}`,
    close() {
      for (const server of servers) server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
