import { rm } from 'node:fs/promises';
import { build } from 'esbuild';

await rm('dist', { recursive: true, force: true });
await build({
  entryPoints: { usher: 'src/cli/main.ts' },
  outdir: 'dist',
  bundle: true,
  // Each command loads only its own chunks, so `usher check` never pays for the cluster client.
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  minifyWhitespace: true,
  minifySyntax: true,
  external: ['libsql', 'pg-native'],
  // Bundled CommonJS libraries require Node's built-in modules.
  banner: {
    js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
  },
  logLevel: 'warning',
});
