// Finds the programs that tests run: in KUBEBUILDER_ASSETS, else in a cache, else by installing them from conda-forge.

import { spawnSync } from 'node:child_process';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

export const NEW = '1.34.3';
export const OLD = '1.21.2';
export const VERSIONS = [OLD, NEW];

const HELM = '4.2.0';
const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'kube-usher');

export function onPath(name: string) {
  return (process.env.PATH ?? '')
    .split(delimiter)
    .map((dir) => join(dir, name))
    .find((file) => existsSync(file));
}

/** The bin folder of a cached set of conda packages. With `install`, a missing one is installed if a tool is there. */
export function condaBin(name: string, packages: string[], install = false) {
  const prefix = join(CACHE, name);
  const complete = join(prefix, '.complete');
  const tool = install && !existsSync(complete) && ['micromamba', 'mamba', 'conda'].map(onPath).find(Boolean);
  if (tool) {
    console.error(`Installing ${packages.join(', ')} into ${prefix}`);
    rmSync(prefix, { recursive: true, force: true });
    const args = ['create', '-q', '-y', '-p', prefix, '--override-channels', '-c', 'conda-forge', ...packages];
    if (spawnSync(tool, args, { stdio: ['ignore', 'ignore', 'inherit'] }).status === 0) writeFileSync(complete, '');
  }
  return existsSync(complete) ? join(prefix, 'bin') : undefined;
}

export function kubernetesBin(version: string, install = false) {
  const assets = process.env.KUBEBUILDER_ASSETS;
  const reported = assets && spawnSync(join(assets, 'kube-apiserver'), ['--version'], { encoding: 'utf8' }).stdout;
  if (assets && reported?.includes(`v${version}`)) return assets;
  const packages = [`kubernetes-server=${version}`, `kubernetes-client=${version}`, 'etcd'];
  return condaBin(`kubernetes-${version}`, packages, install);
}

export function helmProgram(install = false) {
  const bin = condaBin(`helm-${HELM}`, [`kubernetes-helm=${HELM}`], install);
  return bin ? join(bin, 'helm') : onPath('helm');
}

export const CONDA_REMEDY = 'install micromamba, mamba or conda, or set KUBEBUILDER_ASSETS';

/** Whether tests that need something can run. When not, it says what to do about it, and under CI it throws. */
export function available(found: unknown, what: string, remedy: string) {
  if (found) return true;
  if (process.env.CI === 'true') throw new Error(`${what} is missing: ${remedy}`);
  process.stderr.write(`Skipping the tests that need ${what}: ${remedy}.\n`);
  return false;
}
