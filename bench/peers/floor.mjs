// The least that a webhook in Node can do: parse the review, and answer a fixed patch.
// Usage: node floor.mjs TLS_DIR PORT

import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';

const [dir, port] = process.argv.slice(2);
const [cert, key] = ['tls.crt', 'tls.key'].map((name) => readFileSync(join(dir, name)));
const value = { 'kubernetes.io/os': 'linux' };
const [forPods, forJobs] = ['/spec', '/spec/template/spec'].map((spec) =>
  btoa(JSON.stringify([{ op: 'add', path: `${spec}/nodeSelector`, value }])),
);

createServer({ cert, key, keepAliveTimeout: 120_000 }, (request, response) => {
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => {
    const { uid } = JSON.parse(Buffer.concat(chunks).toString()).request;
    const body = JSON.stringify({
      apiVersion: 'admission.k8s.io/v1',
      kind: 'AdmissionReview',
      response: {
        uid,
        allowed: true,
        patchType: 'JSONPatch',
        patch: request.url.startsWith('/pods') ? forPods : forJobs,
      },
    });
    response.writeHead(200, { 'content-type': 'application/json', 'content-length': Buffer.byteLength(body) });
    response.end(body);
  });
}).listen(Number(port), '127.0.0.1');
