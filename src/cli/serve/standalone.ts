import { resolve } from 'node:path';
import { REVIEW_API_VERSION } from '../../admission/review.ts';
import { fileFacts } from '../../cluster/file-facts.ts';
import { existingTlsFiles, LOCAL_HOSTS, readTlsDir, writeTlsDir } from '../../pki/tls-dir.ts';
import { type Address, formatAddress } from '../../server/listener.ts';
import { readObjects } from '../object-files.ts';
import type { Parts, Surroundings } from './surroundings.ts';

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

export async function standalone({ flags, log }: Parts): Promise<Surroundings> {
  const { tlsDir = 'certs', objects = [], clusterVersion, listen } = flags;
  const facts = fileFacts(readObjects(objects), clusterVersion);
  if (!clusterVersion)
    log.info(`no cluster: assuming Kubernetes ${facts.version().text}; set another with --cluster-version`);
  if (!existingTlsFiles(tlsDir).length) {
    const { issueServingPair } = await import('../../pki/issue.ts');
    const hosts = new Set([...LOCAL_HOSTS, ...(ANY_ADDRESS.includes(listen.host) ? [] : [listen.host])]);
    await writeTlsDir(tlsDir, await issueServingPair([...hosts]));
    log.info(`wrote a new CA and serving pair to ${tlsDir}`);
  }
  return {
    facts,
    pair: await readTlsDir(tlsDir),
    acceptsToken: (token) => token === undefined,
    async announce(address) {
      process.stderr.write(`\nTry it:\n\n${curlLine(address, tlsDir)}\n\n`);
    },
  };
}
