import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { DAY_MS, issueCa, issueLeaf } from '../../../src/pki/issue.ts';
import { startFaultyProxy } from '../../cluster/faulty-proxy.ts';
import type { ControlPlane } from '../../harness/control-plane.ts';
import { available, onPath } from '../../harness/programs.ts';
import { startServe } from '../../harness/usher.ts';
import { accountKubeconfig } from './installation.ts';

export const hasFaketime = () => available(onPath('faketime'), 'faketime', 'install it');

/** A way to the API server under a certificate that is valid for decades either way, so a wrong clock still connects. */
export async function timelessLink(cluster: ControlPlane) {
  const validity = { now: new Date(Date.now() - 7000 * DAY_MS), lifetimeMs: 14_000 * DAY_MS };
  const ca = await issueCa(validity);
  const proxy = await startFaultyProxy(
    cluster,
    (_request, _response, pass) => pass(),
    await issueLeaf(ca, ['127.0.0.1'], validity),
  );
  const kubeconfig = await accountKubeconfig(cluster, 'kube-usher', proxy.url);
  const config = JSON.parse(readFileSync(kubeconfig, 'utf8'));
  config.clusters[0].cluster = { server: proxy.url, 'certificate-authority-data': btoa(ca.cert) };
  writeFileSync(kubeconfig, JSON.stringify(config));

  return {
    close: proxy.close,
    /** A replica whose clock is off by `offset`, as faketime spells it. */
    startReplica(offset: string, args: string[]) {
      const LD_PRELOAD = execFileSync('faketime', ['-f', '+0', 'printenv', 'LD_PRELOAD'], { encoding: 'utf8' }).trim();
      const env = { LD_PRELOAD, FAKETIME: offset, FAKETIME_DONT_FAKE_MONOTONIC: '1' };
      return startServe({ args: ['--kubeconfig', kubeconfig, ...args], env });
    },
  };
}
