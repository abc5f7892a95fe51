import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, rmSync } from 'node:fs';
import { scratch, UPSTREAM } from './paths.ts';
import { available, CONDA_REMEDY, helmProgram, kubernetesBin, VERSIONS } from './programs.ts';
import { loopbackPair } from './serving-pair.ts';

export default async function setup() {
  execFileSync(process.execPath, ['scripts/build.mjs'], { stdio: 'inherit' });
  for (const version of VERSIONS) available(kubernetesBin(version, true), `Kubernetes ${version}`, CONDA_REMEDY);
  available(helmProgram(true), 'Helm', 'install helm, micromamba, mamba or conda');
  if (!existsSync(UPSTREAM)) console.error(`Skipping the tests of the upstream CRDs: they are not in ${UPSTREAM}.`);
  await loopbackPair();
  const dir = scratch();
  chmodSync(dir, 0o711);
  process.env.TMPDIR = dir;
  return () => rmSync(dir, { recursive: true, force: true });
}
