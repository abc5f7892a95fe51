import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, normalize } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from './harness/paths.ts';

/** The folders that each one may import from, besides itself. */
const FLOW = {
  kube: [],
  manifest: ['kube'],
  rules: ['kube'],
  admission: ['kube', 'manifest', 'rules'],
  pki: ['kube'],
  cluster: ['kube', 'rules', 'admission', 'pki'],
  audit: ['kube', 'rules', 'admission', '..'],
  server: ['kube', 'rules', 'admission', 'audit', 'pki'],
  cli: ['kube', 'manifest', 'rules', 'admission', 'pki', 'cluster', 'audit', 'server', '..'],
};
const PURE = ['kube', 'manifest', 'rules', 'admission'];
const PURE_LIBRARIES = /^(node:crypto|node:util|zod|yaml|semver\/.*|fast-json-patch)$/;
const SOLE_IMPORTERS = { '@kubernetes/client-node': 'cluster', 'node-forge': 'pki', commander: 'cli' };

const files = readdirSync(join(ROOT, 'src'), { recursive: true, encoding: 'utf8' })
  .filter((file) => file.endsWith('.ts'))
  .map((file) => ({ file, folder: file.split('/')[0], text: readFileSync(join(ROOT, 'src', file), 'utf8') }));
const imports = files.flatMap(({ file, folder, text }) =>
  [...text.matchAll(/^(?:import|export|\}).* from '([^']+)';$|\bimport\('([^']+)'\)/gm)].map(([, fixed, lazy]) => ({
    file,
    folder,
    target: fixed ?? lazy,
  })),
);
const libraries = imports.filter(({ target }) => !target.startsWith('.'));

test('imports follow the flow of a request', () => {
  const against = imports
    .filter(({ target }) => target.startsWith('.'))
    .filter(
      ({ file, folder, target }) =>
        ![folder, ...FLOW[folder]].includes(normalize(join(dirname(file), target)).split('/')[0]),
    );
  expect([imports.length > 100, against]).toEqual([true, []]);
});

test('the engine imports nothing that does I/O', () => {
  expect(libraries.filter(({ folder, target }) => PURE.includes(folder) && !PURE_LIBRARIES.test(target))).toEqual([]);
});

test.each(Object.entries(SOLE_IMPORTERS))('%s is imported by %s alone', (library, owner) => {
  expect(new Set(libraries.filter(({ target }) => target.startsWith(library)).map(({ folder }) => folder))).toEqual(
    new Set([owner]),
  );
});

test('only the commands read flags or the environment', () => {
  expect(
    files.filter(({ folder, text }) => folder !== 'cli' && /process\.(env|argv)/.test(text)).map(({ file }) => file),
  ).toEqual([]);
});

test('every dependency is used', () => {
  const { dependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  expect(
    Object.keys(dependencies).filter((name) => !libraries.some(({ target }) => `${target}/`.startsWith(`${name}/`))),
  ).toEqual([]);
});
