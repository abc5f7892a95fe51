// Real kubectl is the oracle: given the same kubeconfig and environment, the API server must see the same user.

import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { connect } from '../../src/cluster/api.ts';
import { credentialsFromFiles } from '../../src/cluster/kubeconfig.ts';
import { proxyFor } from '../../src/cluster/proxy.ts';
import { create, describeCluster } from '../harness/cluster-suite.ts';
import { scratch, USHER } from '../harness/paths.ts';
import { run, start, until } from '../harness/processes.ts';
import { NEW, onPath } from '../harness/programs.ts';
import { startServe, usher } from '../harness/usher.ts';
import { REMOTE_HOST, startProxies, writeCompanyPki } from './credentials-support.ts';

const REVIEWS = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
const REVIEW = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
const EXEC_V1 = 'client.authentication.k8s.io/v1';
const CLEAN_ENV = Object.fromEntries(
  ['HTTPS_PROXY', 'HTTP_PROXY', 'NO_PROXY', 'SSL_CERT_FILE', 'SSL_CERT_DIR']
    .flatMap((name) => [name, name.toLowerCase()])
    .map((name) => [name, undefined]),
);

const dir = scratch();
const inDir = (name: string) => join(dir, name);
writeCompanyPki(dir);
const flags = [
  `--tls-sni-cert-key=${inDir('server.crt')},${inDir('server.key')}`,
  `--client-ca-file=${inDir('intermediate.crt')}`,
  // So that a list's snapshot expires within seconds.
  '--etcd-compaction-interval=1s',
  '--watch-cache=false',
];

describeCluster(
  'clusters and credentials',
  NEW,
  (cluster) => {
    let token: string;
    let port: string;
    let proxies: Awaited<ReturnType<typeof startProxies>>;
    let count = 0;
    const kubectl = () => join(cluster.bin, 'kubectl');

    /** By default the admin's, for a server whose CA is an intermediate. */
    function kubeconfig({ cluster: server = {}, user = { token } as object, more = (_config) => {} } = {}) {
      const defaults = { server: `https://localhost:${port}`, 'certificate-authority': 'intermediate.crt' };
      const config = {
        apiVersion: 'v1',
        kind: 'Config',
        clusters: [{ name: 'c', cluster: { ...defaults, ...server } }],
        users: [{ name: 'u', user }],
        contexts: [{ name: 'x', context: { cluster: 'c', user: 'u' } }],
        'current-context': 'x',
      };
      more(config);
      return saved(`kubeconfig-${count++}`, JSON.stringify(config));
    }
    function saved(name: string, content: string | Buffer) {
      writeFileSync(inDir(name), content, { mode: 0o700 });
      return inDir(name);
    }
    function clientFor(files: string | string[], env = {}) {
      const api = connect(credentialsFromFiles([files].flat(), undefined, { ...process.env, ...CLEAN_ENV, ...env }));
      onTestFinished(api.close);
      return api;
    }
    const whoAmI = async (api) => (await api.call('POST', REVIEWS, { body: REVIEW })).status.userInfo;
    function kubectlWhoAmI(files: string | string[], env = {}) {
      const all = { ...CLEAN_ENV, ...env, KUBECONFIG: [files].flat().join(':') };
      return run(kubectl(), ['create', '--raw', REVIEWS, '-f', '-'], { input: JSON.stringify(REVIEW), env: all });
    }
    /** Returns the user that both were taken for. */
    async function expectLikeKubectl(files: string | string[], env = {}) {
      const { code, stdout, stderr } = await kubectlWhoAmI(files, env);
      expect(code, stderr).toBe(0);
      const user = await whoAmI(clientFor(files, env));
      expect(user).toEqual(JSON.parse(stdout).status.userInfo);
      return user;
    }

    beforeAll(async () => {
      token = JSON.parse(readFileSync(cluster.kubeconfig, 'utf8')).users[0].user.token;
      port = new URL(cluster.url).port;
      proxies = await startProxies(dir, Number(port));
    });
    afterAll(() => proxies?.close());

    describe('trust', () => {
      const noCa = { cluster: { 'certificate-authority': undefined } };

      test('a CA that is an intermediate serves calls and watches', async () => {
        await expectLikeKubectl(kubeconfig());
        const server = await startServe({ args: ['--kubeconfig', kubeconfig(), '--namespace', 'default'] });
        onTestFinished(() => server.stop('SIGKILL'));
        const events = clientFor(kubeconfig()).watch('/api/v1/namespaces', {}, new AbortController().signal);
        expect((await events.next()).value).toMatchObject({ type: 'ADDED', object: { kind: 'Namespace' } });
        await events.return(undefined);
      });

      test("with no CA in the kubeconfig, the system's are used", async () => {
        mkdirSync(inDir('cas'));
        saved('cas/company.pem', readFileSync(inDir('intermediate.crt')));
        await expectLikeKubectl(kubeconfig(noCa), { SSL_CERT_FILE: inDir('intermediate.crt') });
        await expectLikeKubectl(kubeconfig(noCa), { SSL_CERT_DIR: inDir('cas') });
      });

      test.each([
        ['no CA that knows it', undefined, undefined],
        ["another CA in the kubeconfig, which replaces the system's", 'client.crt', inDir('intermediate.crt')],
      ])('a server is refused with %s', async (_name, ca, SSL_CERT_FILE) => {
        const file = kubeconfig({ cluster: { 'certificate-authority': ca } });
        expect((await kubectlWhoAmI(file, { SSL_CERT_FILE })).stderr).toContain('x509');
        await expect(whoAmI(clientFor(file, { SSL_CERT_FILE }))).rejects.toThrow(/cannot reach .* certificate/);
      });
    });

    describe('kubeconfigs', () => {
      test('a client certificate, by relative paths', async () => {
        const user = { 'client-certificate': 'client.crt', 'client-key': 'client.key' };
        expect((await expectLikeKubectl(kubeconfig({ user }))).username).toBe('client');
      });

      test('a token file with a final newline wins over a token, and is read again', async () => {
        saved('token', `${token}\r\n`);
        await expectLikeKubectl(kubeconfig({ user: { tokenFile: 'token' } }));
        await expectLikeKubectl(kubeconfig({ user: { tokenFile: 'token', token: 'stale' } }));
        const api = clientFor(kubeconfig({ user: { tokenFile: 'token' } }));
        await whoAmI(api);
        saved('token', 'revoked');
        await expect(whoAmI(api)).rejects.toThrow('does not accept our credentials');
      });

      test('impersonation of a user, a uid, groups and extras', async () => {
        const extra = { 'example.com/scopes': ['a', 'b'] };
        const user = { token, as: 'zoë 李', 'as-uid': '7', 'as-groups': ['devs', 'a, b'], 'as-user-extra': extra };
        expect(await expectLikeKubectl(kubeconfig({ user }))).toEqual({
          username: 'zoë 李',
          uid: '7',
          groups: ['devs', 'a, b', 'system:authenticated'],
          extra,
        });
      });

      test('incomplete entries that the context does not use', async () => {
        const more = ({ clusters, users, contexts }) => {
          clusters.push({ name: 'old', cluster: { 'certificate-authority': 'gone.crt' } });
          users.push({ name: 'old', user: { tokenFile: 'gone' } }, { name: 'empty' });
          contexts.push({ name: 'old', context: { cluster: '', user: '' } });
        };
        await expectLikeKubectl(kubeconfig({ more }));
      });

      test('several files, one in UTF-16, each with paths of its own', async () => {
        mkdirSync(inDir('first'));
        saved('first/token', token);
        const first = saved(
          'first/config',
          Buffer.from('\ufeffusers: [{name: u, user: {tokenFile: token}}]', 'utf16le'),
        );
        await expectLikeKubectl([first, kubeconfig({ user: { token: 'shadowed' } })]);
      });

      test('an http:// server, such as kubectl proxy, which is sent no token', async () => {
        const proxy = start(kubectl(), ['--kubeconfig', cluster.kubeconfig, 'proxy', '--port=0']);
        onTestFinished(() => proxy.stop());
        const [address] = await until('kubectl proxy', () => /127\.0\.0\.1:\d+/.exec(proxy.output.stdout), proxy);
        for (const server of [`http://${address}`, address]) {
          const file = kubeconfig({ cluster: { server }, user: { token: 'would-be-refused' } });
          expect((await expectLikeKubectl(file)).username).toBe('admin');
        }
      });

      test('a file that is missing is named, and not taken for an unreachable server', async () => {
        await expect(whoAmI(clientFor(kubeconfig({ user: { tokenFile: 'gone' } })))).rejects.toThrow(
          /^cannot get credentials for https:.*no such file.*gone'$/,
        );
      });
    });

    describe('credential plugins', () => {
      const runs = () => (existsSync(inDir('runs')) ? readFileSync(inDir('runs'), 'utf8').trim().split(/\n+/) : []);
      const printing = (status: object) =>
        `printf %s '${JSON.stringify({ apiVersion: EXEC_V1, kind: 'ExecCredential', status })}'`;
      function withPlugin(script: string, exec = {}, server = {}) {
        const name = `plugin-${count++}`;
        saved(name, `#!/bin/sh\nprintf '%s\\n' "$KUBERNETES_EXEC_INFO" >>${inDir('runs')}\n${script}\n`);
        const user = { exec: { apiVersion: EXEC_V1, command: `./${name}`, interactiveMode: 'IfAvailable', ...exec } };
        return kubeconfig({ user, cluster: server });
      }
      beforeEach(() => rmSync(inDir('runs'), { force: true }));

      test("one at a relative path gets its arguments, its environment and kubectl's KUBERNETES_EXEC_INFO", async () => {
        const exec = { args: ['a b'], env: [{ name: 'OWN', value: 'c' }], provideClusterInfo: true };
        const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'us' } }];
        const script = `[ "$1 $OWN $INHERITED" = "a b c d" ] && ${printing({ token })}`;
        await expectLikeKubectl(withPlugin(script, exec, { extensions }), { INHERITED: 'd' });
        const [theirs, ours] = runs().map((line) => JSON.parse(line));
        expect(ours).toEqual(theirs);
        expect(ours.spec.cluster.config).toEqual({ audience: 'us' });
      });

      test('one may give a client certificate', async () => {
        const [cert, key] = ['client.crt', 'client.key'].map((name) => readFileSync(inDir(name), 'utf8'));
        const file = withPlugin(printing({ clientCertificateData: cert, clientKeyData: key }));
        expect((await expectLikeKubectl(file)).username).toBe('client');
      });

      test('one is not run for a user that has a token', async () => {
        const more = ({ users }) => Object.assign(users[0].user, { token });
        const exec = { apiVersion: EXEC_V1, command: './absent', interactiveMode: 'Never' };
        await expectLikeKubectl(kubeconfig({ user: { exec }, more }));
      });

      test('doctor runs one once, and its device code is shown while it waits', async () => {
        const waiting = `echo 'enter ABCD' >&2; until [ -e ${inDir('entered')} ]; do sleep 0.05; done`;
        const file = withPlugin(`${waiting}; ${printing({ token })}`);
        const doctor = start(process.execPath, [USHER, 'doctor', '--kubeconfig', file]);
        onTestFinished(() => void saved('entered', ''));
        await until('the device code', () => doctor.output.stderr.includes('enter ABCD'), doctor);
        saved('entered', '');
        expect((await doctor.exited).stdout).toContain('registration');
        expect(runs()).toHaveLength(1);
      });

      test.skipIf(process.platform !== 'linux' || !onPath('script'))('one can prompt on a terminal', async () => {
        const file = withPlugin(`read pin; [ "$pin" = 1234 ] && ${printing({ token })}`, { interactiveMode: 'Always' });
        for (const command of [`${kubectl()} get --raw /api`, `${process.execPath} ${USHER} crds status`]) {
          const { stdout } = await run('script', ['-qec', command, '/dev/null'], {
            input: '1234\n',
            env: { KUBECONFIG: file },
          });
          expect(stdout).toMatch(/APIVersions|absent/);
        }
        expect(runs().map((line) => JSON.parse(line).spec)).toEqual([{ interactive: true }, { interactive: true }]);
      });

      test('one is run again when its credential has expired, or was refused', async () => {
        const expiring = clientFor(withPlugin(printing({ token, expirationTimestamp: '2001-01-01T00:00:00Z' })));
        await Promise.all([whoAmI(expiring), whoAmI(expiring)]);
        await whoAmI(expiring);
        expect(runs()).toHaveLength(2);
        const second = `[ $(wc -l <${inDir('runs')}) -gt 3 ]`;
        const refused = clientFor(withPlugin(`${second} && ${printing({ token })} || ${printing({ token: 'old' })}`));
        await expect(whoAmI(refused)).rejects.toMatchObject({ status: 401 });
        expect((await whoAmI(refused)).username).toBe('admin');
      });

      test.each([
        ['fails', 'exit 3', {}, /failed with exit code 3$/],
        ['is missing', '', { command: './absent', installHint: 'Ask IT.' }, /absent was not found\. Ask IT\.$/],
        ['prints something else', 'echo secret', {}, /did not print an ExecCredential as JSON$/],
        ['gives nothing', printing({}), {}, /gave neither a token nor a certificate with its key$/],
        ['needs a terminal', '', { interactiveMode: 'Always' }, /needs a terminal on standard input$/],
      ])('one that %s is named as the cause', async (_name, script, exec, cause) => {
        const file = withPlugin(script, exec);
        expect((await kubectlWhoAmI(file)).code).toBe(1);
        const { code, stderr } = await usher(['crds', 'status', '--kubeconfig', file]);
        expect([code, stderr.trim()]).toEqual([2, expect.stringMatching(cause)]);
        expect(stderr).toMatch(/^usher: cannot get credentials for https:\S+ the plugin /);
      });
    });

    describe('proxies', () => {
      const remote = (more = {}) => kubeconfig({ cluster: { server: `https://${REMOTE_HOST}:6443`, ...more } });
      beforeEach(() => void proxies.asked.splice(0));

      test.each([
        ['HTTPS_PROXY', () => [{ HTTPS_PROXY: `http://${proxies.http}` }], ''],
        [
          'https_proxy, with a password and no scheme',
          () => [{ https_proxy: `me:p%40ss@${proxies.http}` }],
          'me:p@ss@',
        ],
        ['TLS', () => [{ HTTPS_PROXY: `https://${proxies.https}`, SSL_CERT_FILE: inDir('chain.crt') }], ''],
        ['SOCKS', () => [{ HTTPS_PROXY: `socks5://${proxies.socks}` }], ''],
        ['proxy-url, whatever NO_PROXY says', () => [{ NO_PROXY: '*' }, { 'proxy-url': `http://${proxies.http}` }], ''],
      ])('by %s', async (_name, setup, login) => {
        saved('chain.crt', ['root.crt', 'intermediate.crt'].map((name) => readFileSync(inDir(name))).join(''));
        const [env, server] = setup();
        await expectLikeKubectl(remote(server), env);
        expect(proxies.asked).toEqual([`${login}${REMOTE_HOST}:6443`, `${login}${REMOTE_HOST}:6443`]);
      });

      test('the commands use it, over few connections', async () => {
        const env = { ...CLEAN_ENV, HTTPS_PROXY: proxies.http };
        expect((await usher(['scan', '--kubeconfig', remote()], { env })).code).toBe(0);
        expect(proxies.asked.length).toBeLessThanOrEqual(8);
      });

      // In a network namespace with no interface up, nothing can be reached, and kubectl's error says what it tried.
      test.skipIf(spawnSync('unshare', ['-rn', 'true']).status !== 0).each([
        ['https://api.corp.invalid', ''],
        ['https://api.corp.invalid', '*'],
        ['https://api.corp.invalid', 'other.invalid, CORP.invalid'],
        ['https://api.corp.invalid', '*.corp.invalid'],
        ['https://corp.invalid', '.corp.invalid'],
        ['https://mycorp.invalid', 'corp.invalid'],
        ['https://corp.invalid', 'corp.invalid:443'],
        ['https://corp.invalid:6443', 'corp.invalid:443'],
        ['https://192.0.2.7:6443', '192.0.2.0/24'],
        ['https://192.0.2.7:6443', '192.0.2.8/29,2.7,::/0,192.0.2.0/99'],
        ['https://192.0.2.7:6443', '192.0.2.7'],
        ['https://[2001:db8::7]:6443', '2001:db8::/32'],
        ['https://[2001:db8::7]:6443', '[2001:db8:0::7]:6443'],
        ['https://127.0.0.9:6443', ''],
        ['https://localhost:6443', ''],
        ['http://corp.invalid', ''],
      ])('%s with NO_PROXY=%s goes where kubectl goes', async (server, NO_PROXY) => {
        const env = { ...CLEAN_ENV, HTTPS_PROXY: '127.0.0.1:1', NO_PROXY };
        const args = ['-rn', kubectl(), '--kubeconfig', kubeconfig({ cluster: { server } }), 'get', '--raw', '/'];
        const { stderr } = await run('unshare', args, { env });
        expect(stderr).toContain('dial');
        expect(proxyFor(new URL(server), undefined, env) !== undefined).toBe(stderr.includes('proxyconnect'));
      });
    });

    test('a list whose continue token has expired goes on, and misses nothing', async () => {
      const names = ['a', 'b', 'c'];
      const configMap = (metadata: object) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata });
      for (const name of names) await create(cluster, configMap({ name, labels: { paged: '' } }));
      const path = '/api/v1/namespaces/default/configmaps';
      const seen: string[] = [];
      for await (const { items, resourceVersion } of clientFor(kubeconfig()).pages(path, {
        limit: '1',
        labelSelector: 'paged',
      })) {
        if (seen.push(...items.map(({ metadata }) => metadata.name)) > 1) continue;
        await until('the snapshot to expire', async () => {
          await create(cluster, configMap({ generateName: 'noise-' }));
          return (await cluster.call('GET', `${path}?limit=1&resourceVersion=${resourceVersion}`)).status === 410;
        });
      }
      expect(seen).toEqual(names);
    });
  },
  { flags },
);
