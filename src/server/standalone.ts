import { resolve } from 'node:path';
import type { Logger } from 'pino';
import { fileSigner } from '../audit/seal/keyring-file.ts';
import { fileSource } from '../cluster/file-source.ts';
import { clusterState } from '../cluster/state.ts';
import { REVIEW_API_VERSION } from '../kube/review.ts';
import { readObjects } from '../manifest/files.ts';
import { existingTlsFiles, hostsToRenew, LOCAL_HOSTS, readTlsDir, writeTlsDir } from '../pki/tls-dir.ts';
import { watchTlsDir } from './certwatcher.ts';
import { type Address, formatAddress } from './listener.ts';
import type { Runtime, RuntimeInputs } from './runtime.ts';

const ANY_ADDRESS = ['0.0.0.0', '::'];

function quoted(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

function curlLine({ host, port }: Address, tlsDir: string): string {
  const pod = { containers: [{ name: 'hello', image: 'busybox' }] };
  const request = {
    uid: '1',
    kind: { group: 'batch', kind: 'Job' },
    namespace: 'default',
    operation: 'CREATE',
    object: { metadata: { name: 'hello' }, spec: { template: { spec: pod } } },
  };
  const review = JSON.stringify({ apiVersion: REVIEW_API_VERSION, kind: 'AdmissionReview', request });
  const url = `https://${formatAddress({ host: ANY_ADDRESS.includes(host) ? 'localhost' : host, port })}/mutate`;
  return `curl --cacert ${quoted(resolve(tlsDir, 'ca.crt'))} ${quoted(url)} -H 'content-type: application/json' -d ${quoted(review)}`;
}

/** Fills a folder that is empty, or that holds only an expired set of our own. */
async function fillTlsDir(dir: string, { host }: Address, log: Logger): Promise<void> {
  const hosts = existingTlsFiles(dir).length
    ? hostsToRenew(readTlsDir(dir), new Date())
    : [...new Set([...LOCAL_HOSTS, ...(ANY_ADDRESS.includes(host) ? [] : [host])])];
  if (!hosts) return;
  const { issueServingPair } = await import('../pki/issue.ts');
  await writeTlsDir(dir, await issueServingPair(hosts));
  log.info(`wrote a new CA and serving pair to ${dir}`);
}

export async function standalone({ flags, log }: RuntimeInputs): Promise<Runtime> {
  const { tlsDir = 'certs', objects = [], clusterVersion, listen } = flags;
  const cluster = await clusterState(fileSource(readObjects(objects)), clusterVersion);
  if (!clusterVersion)
    log.info(`no cluster: assuming Kubernetes ${cluster.version().text}; set another with --cluster-version`);
  const signer = flags.auditKey === undefined ? undefined : fileSigner(flags.auditKey, flags.auditKeyring);
  await fillTlsDir(tlsDir, listen, log);
  const pair = watchTlsDir(tlsDir, log);
  if (!pair.current().ca) log.warn(`${tlsDir} has no ca.crt; callers must already trust the issuer of tls.crt`);
  return {
    cluster,
    pair,
    signer,
    acceptsToken: (token) => token === undefined,
    async start(address) {
      if (!pair.current().ca || flags.clientCa) return;
      process.stderr.write(`\nTry it:\n\n${curlLine(address, tlsDir)}\n\n`);
    },
  };
}
