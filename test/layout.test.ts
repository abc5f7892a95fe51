import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, normalize } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from './harness/paths.ts';

/** The folders that each one may import from, besides itself. */
const ENGINE = ['kube', 'policy', 'admission'];
const FLOW = {
  kube: [],
  manifest: ['kube'],
  policy: ['kube', 'manifest'],
  admission: ['kube', 'policy'],
  pki: ['kube'],
  cluster: ['kube', 'manifest', 'policy'],
  controller: ['kube', 'policy', 'pki', 'cluster', 'audit'],
  audit: [...ENGINE, 'manifest', 'cluster', '..'],
  server: [...ENGINE, 'manifest', 'pki', 'cluster', 'controller', 'audit'],
  check: [...ENGINE, 'manifest', 'cluster', 'audit'],
  scan: [...ENGINE, 'manifest', 'cluster', 'check'],
  doctor: [...ENGINE, 'manifest', 'pki', 'cluster', 'controller', 'audit'],
  cli: [...ENGINE, 'manifest', 'pki', 'cluster', 'controller', 'audit', 'server', 'check', 'scan', 'doctor', '..'],
};
const PURE_LIBRARIES =
  /^(node:(crypto|util|stream|zlib|vm)|encoding-sniffer|re2js|@marcbachmann\/cel-js.*|zod|yaml|semver\/.*|fast-json-patch)$/;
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

test('no import is part of a cycle, not even one of types', () => {
  const left = new Map(files.map(({ file }) => [file, [] as string[]]));
  for (const { file, target } of imports) if (target.startsWith('.')) left.get(file).push(join(dirname(file), target));
  // Files that import nothing that is left are peeled off. What stays is in a cycle, or imports one.
  for (let size = 0; size !== left.size; ) {
    size = left.size;
    for (const [file, targets] of left) if (!targets.some((target) => left.has(target))) left.delete(file);
  }
  expect([...left.keys()]).toEqual([]);
});

test('no two exported types share a name', () => {
  const names = files.flatMap(({ text }) =>
    [...text.matchAll(/^export (?:interface|type|class) (\w+)/gm)].map(([, name]) => name),
  );
  expect([names.length > 100, names.filter((name, index) => names.indexOf(name) !== index)]).toEqual([true, []]);
});

test('only the list of rules and the settings know the built-in rules', () => {
  const users = imports.filter(
    ({ file, target }) => !file.startsWith('policy/') && /builtin\/(?!index|crds)/.test(target),
  );
  expect(users).toEqual([]);
});

test('the engine imports nothing that does I/O', () => {
  expect(libraries.filter(({ folder, target }) => ENGINE.includes(folder) && !PURE_LIBRARIES.test(target))).toEqual([]);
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
