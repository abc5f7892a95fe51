import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

export interface RunOptions {
  input?: string | Buffer;
  env?: Record<string, string | undefined>;
  cwd?: string;
}

const running = new Set<ChildProcess>();
process.on('exit', () => {
  for (const child of running) child.kill('SIGKILL');
});

/** Starts a program that can see no cluster but those that the test names, and collects its output. */
export function start(program: string, args: string[], { input, env, cwd }: RunOptions = {}) {
  const isolated = { KUBECONFIG: '/nonexistent', KUBERNETES_SERVICE_HOST: undefined, USHER_AUDIT_STORE: undefined };
  const child = spawn(program, args, { cwd, env: { ...process.env, ...isolated, ...env } });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  child.stdin.on('error', () => undefined).end(input);
  running.add(child);
  const exited = once(child, 'close').then(([code]) => {
    running.delete(child);
    return { code: code as number | null, ...output };
  });
  return {
    child,
    output,
    exited,
    stop(signal: NodeJS.Signals = 'SIGTERM') {
      child.kill(signal);
      return exited;
    },
  };
}

export type Started = ReturnType<typeof start>;

export function run(program: string, args: string[], options?: RunOptions) {
  return start(program, args, options).exited;
}

/** A port below the range that the system hands to outgoing connections, so that none takes it before its server does. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(10_300 + Math.floor(Math.random() * 22_000), '127.0.0.1');
  try {
    await once(server, 'listening');
  } catch {
    return freePort();
  }
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** Polls until `probe` gives something truthy. A probe that throws is tried again, unless the process has ended. */
export async function until<T>(what: string, probe: () => T | Promise<T>, process?: Started): Promise<NonNullable<T>> {
  const deadline = Date.now() + 90_000;
  let last: unknown;
  // Probes cost the servers time too, so a long wait asks less often.
  for (let pause = 20; Date.now() < deadline && (process?.child.exitCode ?? null) === null; pause *= 1.3) {
    try {
      const value = await probe();
      if (value) return value;
    } catch (error) {
      last = error;
    }
    await sleep(Math.min(pause, 250));
  }
  throw new Error(`gave up waiting for ${what}\n${last ?? ''}\n${process?.output.stderr.slice(-3000) ?? ''}`);
}
